"""Writes a report. The plotting libraries load only then."""

import logging
from pathlib import Path

from sceneshift.system.storage import write_atomically
from sceneshift_design.report.findings import Findings

log = logging.getLogger(__name__)


def write_report(path: Path, findings: Findings) -> None:
    from sceneshift_design.report.page import render

    write_atomically(path, render(findings).encode(errors="replace"))
    log.info("wrote %s", path)
