"""`sceneshift detect`."""

import argparse
import json
from itertools import compress
from pathlib import Path

import cv2

from sceneshift.artifact.content import Artifact
from sceneshift.capture.footage import LONGEST_SIDE
from sceneshift.capture.pictures import read_image
from sceneshift.capture.source import FixedFraming
from sceneshift.config.file import load_config
from sceneshift.errors import BadInput
from sceneshift.outputs.drawing import annotated_picture
from sceneshift.outputs.privacy import all_blurred
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.runner.runner import Runner
from sceneshift.selection.settings import HIGHEST_FPS, SelectionSettings
from sceneshift.selection.survey import PROBE_SIZES
from sceneshift.selection.view import is_door_view
from sceneshift.store.active import active_artifact
from sceneshift.system.storage import write_atomically
from sceneshift.values import Detections, Frame, Image
from sceneshift.values.jobs import Job

_LEAST_DOOR_MERIT = 0.15  # scores above the threshold, summed; furniture passes for somebody from above by less


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pictures", nargs="+", metavar="PICTURE", help="JPEG, PNG, TIFF, WebP or BMP")
    add("--artifact", metavar="FILE", help="default: the one that `run` would use")
    add("--combo", metavar="NAME", help="default: the one that suits each picture")
    add("-o", "--output", type=Path, metavar="DIR", help="also save each picture there, with its people drawn on")


def run(args: argparse.Namespace) -> None:
    config = load_config(args.config, {"artifact": args.artifact, "combo": args.combo, "state_dir": args.state_dir})
    artifact, runner = active_artifact(config.artifact, config.state_dir).artifact, Runner(config.detectors)
    pictures = [Path(name) for name in args.pictures]
    for picture in pictures:
        picture.stat()  # a mistyped name is reported before any work is done
    targets = _targets(pictures, args.output) if args.output else {}
    for name, picture in zip(args.pictures, pictures, strict=True):
        image = read_image(picture)
        if max(image.shape) > LONGEST_SIDE:
            raise BadInput(
                f"{picture}: is {image.shape[1]}×{len(image)}, and the limit is {LONGEST_SIDE} pixels a side"
            )
        combo, found = _detect(image, artifact, config.selection, runner)
        if args.output:
            args.output.mkdir(parents=True, exist_ok=True)
            image = all_blurred(image) if config.outputs.privacy.blur else image
            write_atomically(
                targets[picture], cv2.imencode(".jpg", annotated_picture(image, found, combo))[1].tobytes()
            )
        fields = {"boxes": found.boxes.round(1).tolist(), "scores": found.scores.round(2).tolist(), "combo": combo}
        print(json.dumps({"file": name} | fields), flush=True)


def _detect(image: Image, artifact: Artifact, settings: SelectionSettings, runner: Runner) -> tuple[str, Detections]:
    """As the first frame of a camera of its own, since one picture says nothing of the next.

    A run finds a door by the people who move there. Here the door detector must outdo the other on the one picture.
    """
    size = (image.shape[1], image.shape[0])
    pipeline = build_pipeline(artifact, settings, FixedFraming(size, HIGHEST_FPS), runner)
    job = pipeline.plan(Frame(1, 0.0, 0.0, size, image))
    assert job, "a first frame is never idle"
    doors = [combo for combo in compress(artifact.combos, artifact.general_door_combos) if combo.size in PROBE_SIZES]
    answers = []
    for combo in dict.fromkeys([job.combo, *doors] if pipeline.selector.explores else [job.combo]):
        found = runner.run(Job(artifact.family_of(combo), combo, job.frame)).detections
        margins = found.scores - pipeline.selector.adjustment(combo).threshold_for(combo)
        sure, merit = Detections(found.boxes[margins >= 0], found.scores[margins >= 0]), margins.clip(0).sum()
        if combo is job.combo or (merit >= _LEAST_DOOR_MERIT and is_door_view(sure.boxes, size)):
            answers.append((merit, combo.name, sure))
    return max(answers, key=lambda answer: answer[0])[1:]


def _targets(pictures: list[Path], folder: Path) -> dict[Path, Path]:
    """Pictures of one name, from several folders or in several formats, are numbered."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder}: is a file; name a folder")
    if any(picture.parent.resolve() == folder.resolve() for picture in pictures):
        raise BadInput(f"{folder}: holds the pictures themselves, which could be overwritten; name another folder")
    targets: dict[Path, Path] = {}
    for picture in dict.fromkeys(pictures):
        target, copy = folder / f"{picture.stem}.jpg", 1
        while target in targets.values():
            target = folder / f"{picture.stem}-{(copy := copy + 1)}.jpg"
        targets[picture] = target
    return targets
