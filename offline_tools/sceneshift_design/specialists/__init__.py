"""A small detector for each group of scenarios, learnt from the design footage. `docs/specialists.md` explains."""
