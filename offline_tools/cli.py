"""`sceneshift-design`, the workstation's command."""

import signal
import sys
from collections.abc import Sequence

from agent.signals import ExitAtOnce

COMMANDS = {
    "label": ("offline_tools.commands.label", "turn plain videos into model-labelled sequences"),
    "platforms": ("offline_tools.commands.platforms", "choose the cheapest board that meets your constraints"),
    "compile": ("offline_tools.commands.compile", "design an artifact from labelled footage"),
    "evaluate": ("offline_tools.commands.evaluate", "replay the agent on labelled footage and score it"),
    "keygen": ("offline_tools.commands.keygen", "make a key pair for signing artifacts and commands"),
    "sign": ("offline_tools.commands.sign", "sign an artifact"),
    "push": ("offline_tools.commands.push", "flash an artifact to a fleet over MQTT, or roll the fleet back"),
    "models": ("offline_tools.commands.models", "list and download other people's detectors"),
    "train-channels": ("offline_tools.commands.train_channels", "train an ACF or LDCF detector"),
    "train": ("offline_tools.training.command", "train or fine-tune a Stride detector"),
}
_DESIGN_EXTRA = {"sklearn", "scipy", "matplotlib", "threadpoolctl", "tqdm", "joblib", "jinja2", "yaml"}


def main(arguments: Sequence[str] | None = None) -> int:
    with ExitAtOnce():
        from agent.console import dispatch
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
