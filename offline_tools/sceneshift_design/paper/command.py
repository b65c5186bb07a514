"""Runs the experiment, and writes its report and figure."""

import argparse
import logging
from pathlib import Path

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.paper.experiment import paper_families, run_experiment
from sceneshift_design.paper.figure import draw_figure
from sceneshift_design.paper.report import report
from sceneshift_design.sweep.sweep import sweep

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sequences", nargs="*", type=Path, metavar="SEQUENCE", help="to design on; the test sequence is left out")
    add("--test", type=Path, required=True, metavar="SEQUENCE", help="the paper's is TUD-Stadtmitte")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("out"),
        metavar="DIR",
        help="for paper.md and paper.png (default: out)",
    )


def run(args: argparse.Namespace) -> None:
    test = open_sequence(args.test)
    training = [sequence for sequence in map(open_sequence, args.sequences) if sequence.digest != test.digest]
    if not training:
        raise BadInput("name at least one sequence to design on besides the test")
    args.output.mkdir(parents=True, exist_ok=True)
    tested, *recordings = sweep([test, *training], paper_families())
    findings = run_experiment(recordings, tested)
    write_atomically(args.output / "paper.md", (text := report(findings, tested.name)).encode())
    draw_figure(findings, tested.name).savefig(args.output / "paper.png", dpi=100)
    print(text)
    log.info("wrote %s and %s", args.output / "paper.md", args.output / "paper.png")
