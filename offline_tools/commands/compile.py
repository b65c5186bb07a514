"""`sceneshift-design compile`."""

import argparse
import logging
from pathlib import Path

from agent.artifact.file import pack, unpack
from agent.storage import check_writable, write_atomically
from offline_tools.commands.arguments import FPS, between
from offline_tools.datasets.sequence import open_sequences
from offline_tools.design.design import Options, design
from offline_tools.detectors import DETECTORS_HELP, choose_families
from offline_tools.profiles import choose_profile
from offline_tools.sweep.sweep import sweep

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sequences", nargs="+", type=Path, metavar="SEQUENCE", help="a folder with gt/gt.txt and img1/ or one video")
    add("-o", "--output", type=Path, required=True, metavar="SITE.ssa")
    add("--profile", metavar="P.json", help="from `sceneshift profile` on the device (default: time this machine)")
    add("--fps", type=FPS, default=Options.fps, metavar="N", help="the artifact's default budget (default: 10)")
    add("--scenarios", type=between(int, 1, 200), default=Options.scenarios, metavar="N", help="default: 15")
    add("--detectors", metavar="A,B", help=DETECTORS_HELP)


def run(args: argparse.Namespace) -> None:
    check_writable(args.output)
    sequences = open_sequences(args.sequences)
    families = choose_families(args.detectors)
    profile = choose_profile(args.profile, families)
    artifact = design(sweep(sequences, families), families, profile, Options(args.fps, args.scenarios))
    content = pack(artifact)
    write_atomically(args.output, content)
    for note in artifact.provenance.notes:
        log.info("note: %s", note)
    counts = f"{len(artifact.scene.scenarios)} scenarios, {len(artifact.combos)} combos"
    log.info("wrote %s: id %s, %.2f MB, %s", args.output, unpack(content).id, len(content) / 1e6, counts)
