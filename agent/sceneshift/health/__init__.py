"""How the agent and its board are doing."""
