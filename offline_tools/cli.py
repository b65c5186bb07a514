"""`sceneshift-design`, the workstation's command."""

import signal
import sys
from collections.abc import Sequence

from agent.console import dispatch

COMMANDS = {
    "compile": ("offline_tools.commands.compile", "design an artifact from labelled footage"),
    "evaluate": ("offline_tools.commands.evaluate", "replay the agent on labelled footage and score it"),
    "train": ("offline_tools.training.command", "train or fine-tune a Stride detector"),
}
_DESIGN_EXTRA = {"sklearn", "scipy", "matplotlib", "threadpoolctl", "tqdm"}


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return dispatch("sceneshift-design", COMMANDS, arguments)
    except ModuleNotFoundError as error:
        if error.name not in _DESIGN_EXTRA:
            raise
        print(
            f'sceneshift-design: {error.name} is missing; install the design extra: pip install ".[design]"',
            file=sys.stderr,
        )
        return 2
