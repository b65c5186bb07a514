"""What runs on the workstation: sweeps, scenario design, artifacts, evaluation and training."""
