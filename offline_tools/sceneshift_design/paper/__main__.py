"""`python -m sceneshift_design.paper run`, which `make paper` calls."""

import sys

from sceneshift.commands.console import dispatch

if __name__ == "__main__":
    sys.exit(dispatch("paper", {"run": ("sceneshift_design.paper.command", "run the paper's experiment")}, None))
