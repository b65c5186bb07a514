"""What the agent publishes, whatever carries it."""
