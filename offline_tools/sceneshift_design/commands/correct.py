"""`sceneshift-design correct`."""

import argparse
import logging
from pathlib import Path

from sceneshift.errors import BadInput
from sceneshift.values.words import counted
from sceneshift_design.datasets.sequence import TEACHER_NOTE
from sceneshift_design.labelling.corrected_frames import read_corrected
from sceneshift_design.labelling.corrections import correction_of

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("site", type=Path, metavar="DIR", help="the folder that `label` wrote")
    parser.add_argument("export", type=Path, metavar="FILE", help="CVAT's or Label Studio's COCO export, ZIP or JSON")


def run(args: argparse.Namespace) -> None:
    names = [note.parent.parent.name for note in sorted(args.site.glob(f"[!.]*/{TEACHER_NOTE}"))]
    if not names:
        raise BadInput(f"{args.site}: holds no model-labelled sequences; name the folder that `label -o` was given")
    frames = read_corrected(args.export, names)
    corrections = [
        correction_of(args.site / name, own) for name in names if (own := [f for f in frames if f.sequence == name])
    ]
    for correction in corrections:
        correction.write()
    taken, changed = counted(len(frames), "corrected frame"), counted(len(corrections), "sequence")
    log.info("took %s into %s in %s", taken, changed, args.site)
