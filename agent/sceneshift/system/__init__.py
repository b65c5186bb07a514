"""Files, locks, secrets, signals and child processes."""
