"""`sceneshift`, the device's command."""

from collections.abc import Sequence

from agent.signals import ExitAtOnce

COMMANDS = {
    "run": ("agent.commands.run", "track the people in a video, a folder of frames or a camera"),
    "profile": ("agent.commands.profile", "measure what each combo costs on this machine"),
    "inspect": ("agent.commands.inspect", "show what an artifact holds"),
    "flash": ("agent.commands.flash", "check an artifact and give it to the agent, on trial"),
    "rollback": ("agent.commands.rollback", "go back to the artifact before"),
    "status": ("agent.commands.status", "show what the agent is doing and which artifacts it has"),
    "doctor": ("agent.commands.doctor", "check the config, camera, broker, artifact and speed"),
    "record": ("agent.commands.record", "save sampled footage for the next design"),
    "counts": ("agent.commands.counts", "print the stored 15-minute counts as CSV"),
    "schema": ("agent.commands.schema", "print a message's JSON Schema"),
    "watch": ("agent.commands.watch", "follow a device or a fleet in the terminal"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    with ExitAtOnce():
        from agent.commands.options import add_common
        from agent.console import dispatch
    return dispatch("sceneshift", COMMANDS, arguments, add_common)
