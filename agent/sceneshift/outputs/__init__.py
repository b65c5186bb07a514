"""Where tracks go."""
