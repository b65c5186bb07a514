"""`python -m offline_tools.paper run`, which `make paper` calls."""

import sys

from agent.console import dispatch

if __name__ == "__main__":
    sys.exit(dispatch("paper", {"run": ("offline_tools.paper.command", "run the paper's experiment")}, None))
