"""The experiment of Zhang, Zhu and Roy-Chowdhury, run on the shipping pipeline."""
