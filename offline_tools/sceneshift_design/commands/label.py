"""`sceneshift-design label`."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from sceneshift.capture.footage import open_footage
from sceneshift.capture.reading import Footage
from sceneshift.errors import BadInput
from sceneshift.values.words import counted
from sceneshift_design.commands.arguments import between
from sceneshift_design.labelling.nearness import shows_near_people
from sceneshift_design.labelling.review import REVIEW, export_for_review
from sceneshift_design.labelling.stretches import choose_stretches
from sceneshift_design.labelling.teachers import BUNDLED, DEFAULT_TEACHER, choose_teacher
from sceneshift_design.labelling.views import study
from sceneshift_design.labelling.writing import SHEET, check_replaceable, write_sequence
from sceneshift_design.sweep import cache

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("videos", nargs="+", type=Path, metavar="VIDEO", help="a video file, or a folder of frames")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="gets one folder for each sequence")
    add(
        "--teacher",
        metavar="NAME",
        help=f"{BUNDLED}, which needs no download, or a DETR's name or folder (default: {DEFAULT_TEACHER})",
    )
    add(
        "--seconds",
        type=between(float, 1, 3600),
        default=120,
        metavar="N",
        help="to label in all; from longer footage, varied stretches are chosen (default: 120)",
    )
    add("--rate", type=between(float, 0.5, 1000), metavar="N", help="frames that the teacher sees in each second")


@cache.limited()
def run(args: argparse.Namespace) -> None:
    footage = _named_apart([_measured(open_footage(path)) for path in dict.fromkeys(args.videos)])
    if args.output.exists() and not args.output.is_dir():
        raise BadInput(f"{args.output}: is a file; name a folder")
    stretches = choose_stretches(footage, args.seconds)
    folders = [args.output / stretch.name for stretch in stretches]
    for folder in folders:
        check_replaceable(folder)
    args.output.mkdir(parents=True, exist_ok=True)
    teacher = choose_teacher(args.teacher)
    near = {stretch.footage for stretch in stretches if shows_near_people(stretch)}
    written, doubted, used = {}, False, {}
    for stretch, settings, folder in zip(stretches, study(stretches, near), folders, strict=True):
        own = teacher.near if teacher.near and stretch.footage in near else teacher
        used[own.name] = labelled = write_sequence(stretch, settings, replace(own, rate=args.rate or own.rate), folder)
        labels = written[folder] = labelled.labels
        tracks, trust = counted(len(np.unique(labels.ids[labels.scored])), "track"), labelled.trust
        seconds = (stretch.stop - stretch.start) / stretch.footage.fps
        log.info("%s: %.0f s, %s, trust %s; check %s", folder.name, seconds, tracks, trust, folder / SHEET)
        doubted |= trust.level == "low"
    frames = export_for_review(written, args.output / REVIEW)
    advice = "trust is low in places, so correct" if doubted else "for better labels, correct"
    log.info("%s the %d frames in %s, then run `sceneshift-design correct`", advice, frames, args.output / REVIEW)
    if not any(labels.scored.any() for labels in written.values()):
        log.info("note: the teacher found nobody, and a design needs footage with people in it")
    log.info("wrote %s, model-labelled by %s", args.output, " and ".join(used))


def _measured(footage: Footage) -> Footage:
    """A raw stream has no header to state its length."""
    return footage if footage.length else replace(footage, length=footage.count_frames())


def _named_apart(footage: list[Footage]) -> list[Footage]:
    """Names become folders' names, and every camera calls its files video.mp4."""
    names = [Path(each.name).name.lstrip(".") or "video" for each in footage]
    return [
        replace(each, name=name if names.count(name) == 1 and name != REVIEW else f"{name}-{number}")
        for number, (each, name) in enumerate(zip(footage, names, strict=True), 1)
    ]
