"""The design commands run inside the test's own process, which spares each a second of imports."""

import logging
from dataclasses import dataclass

import msgspec

from sceneshift.commands.console import dispatch
from sceneshift.detectors.kinds import bundled_families
from sceneshift_design.cli import COMMANDS
from tests.support.programs import ROOT

PROFILE = ROOT / "tests/samples/profile-format-1.json"
CHEAP = ("--detectors", "stride-s", "--profile", "pi4")


@dataclass
class Finished:
    returncode: int
    stdout: str
    stderr: str


def in_process(capsys, caplog, *arguments):
    caplog.clear()
    with caplog.at_level(logging.INFO):
        code = dispatch("sceneshift-design", COMMANDS, list(map(str, arguments)))
    out, err = capsys.readouterr()
    return Finished(code, out, "".join(f"{message}\n" for message in caplog.messages) + err)


def stride_at(*sizes):
    return msgspec.structs.replace(bundled_families()["stride-s"], sizes=sizes)
