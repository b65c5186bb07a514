"""`sceneshift audit`."""

import argparse
import contextlib
import json
import logging
import math
from pathlib import Path

from sceneshift.artifact.content import Artifact
from sceneshift.capture.footage import open_footage
from sceneshift.capture.playback import EveryFrame
from sceneshift.capture.reading import Footage
from sceneshift.capture.settings import names_camera
from sceneshift.commands.audit_report import as_text, clock_text, summarise
from sceneshift.commands.tally_file import read_tally
from sceneshift.config.cameras import CameraConfig
from sceneshift.config.in_force import load_config_in_force
from sceneshift.config.parts import Config
from sceneshift.counting.agreement import Tallied, compare
from sceneshift.counting.counter import PeopleCounter
from sceneshift.counting.tallies import Crossing
from sceneshift.detectors.kinds import check_runnable
from sceneshift.errors import BadInput
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.steps import follow_up, track_frame
from sceneshift.protocol.messages import doubt_fields, doubt_in_words
from sceneshift.runner.runner import Runner
from sceneshift.runtime.health_check import HealthCheck
from sceneshift.store.active import active_artifact
from sceneshift.values import Doubt

log = logging.getLogger(__name__)

# A player's clock drops up to a second, and a person takes up to about one to react.
_TOLERANCE_SECONDS = 2.0
_WIDEST_TOLERANCE_SECONDS = 60
_HEADER_SLACK = 2  # a video's header may understate its length, but not by this factor


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clip", metavar="CLIP", help="a video, a folder of frames or a sequence")
    add("--tally", type=Path, required=True, metavar="FILE", help="CSV with the columns time, line and direction")
    add("--camera", metavar="NAME", help="which of the [[cameras]] took the clip")
    add("--line", dest="lines", action="append", metavar="NAME", help="only this line was tallied; may be repeated")
    add("--artifact", metavar="FILE", help="default: the one that `run` would use")
    text = f"how far a tallied time may be from the crossing (default: {_TOLERANCE_SECONDS:g})"
    add("--tolerance", type=_tolerance, default=_TOLERANCE_SECONDS, metavar="SECONDS", help=text)
    add("--json", action="store_true", help="print JSON, for programs")


def run(args: argparse.Namespace) -> None:
    config, camera = _settings(args)
    lines = [line.name for line in camera.counting.lines]
    if unknown := [name for name in args.lines or () if name not in lines]:
        raise BadInput(f"there is no line {unknown[0][:60]!r}; the config's lines are {', '.join(lines)}")
    footage = open_footage(Path(args.clip), camera=camera.capture.camera)
    stated = footage.length / footage.fps or math.inf
    tally = read_tally(args.tally, lines, camera.name, stated)
    if any(row.time > _HEADER_SLACK * stated for row in tally):  # spares the wait for the true length
        _check_within(args, tally, stated)
    loaded = active_artifact(config.artifact, config.state_dir)
    counted, seconds, doubts = _count(footage, camera, loaded.artifact, Runner(config.detectors))
    _check_within(args, tally, seconds)

    lines = [name for name in lines if name in (args.lines or lines)]
    _note_untallied([name for name in lines if all(row.line != name for row in tally)])
    about = {"clip": args.clip, "seconds": round(seconds, 2), "camera": camera.name, "artifact": loaded.id}
    report = about | {"tolerance": args.tolerance} | summarise(compare(tally, counted, args.tolerance), lines)
    concerned = [None, *(("lines", name) for name in lines)]
    report["doubts"] = [doubt_fields(d) | {"time": round(t, 2)} for d, t in doubts.items() if d.place in concerned]
    notes = [f"In doubt from {clock_text(doubt['time'])}: {doubt_in_words(doubt)}." for doubt in report["doubts"]]
    print(json.dumps(report) if args.json else "\n\n".join([as_text(report), *notes]))


def _settings(args: argparse.Namespace) -> tuple[Config, CameraConfig]:
    if args.config is None:
        raise BadInput("name the config that has the lines, with --config")
    if names_camera(args.clip):
        raise BadInput("CLIP must be a recording, not a camera; `sceneshift record` makes one")
    cameras = None if args.camera is None else [args.camera]
    flags = {"artifact": args.artifact, "state_dir": args.state_dir, "cameras": cameras}
    config = load_config_in_force(args.config, flags)
    if len(config.cameras) > 1:
        names = ", ".join(str(camera.name) for camera in config.cameras)
        raise BadInput(f"say which camera took the clip, with --camera: {names}")
    (camera,) = config.cameras
    with camera.named_in_errors():
        if not camera.counting.lines:
            raise BadInput(f"{args.config} has no lines, so no crossings are counted")
    return config, camera


def _count(
    footage: Footage, camera: CameraConfig, artifact: Artifact, runner: Runner
) -> tuple[list[Crossing], float, dict[Doubt, float]]:
    """The crossings, the clip's length and when each doubt arose, by the steps of `run`, but with no outputs."""
    check_runnable(artifact.families)
    crossings: list[Crossing] = []
    doubts: dict[Doubt, float] = {}
    counter, seconds = PeopleCounter(camera.counting, crossings.append), 0.0
    health = HealthCheck(camera.name, camera.capture, camera.counting, folder=None)
    with contextlib.closing(EveryFrame(footage)) as source:
        pipeline = build_pipeline(artifact, camera.selection, source, runner)
        pipeline.count_at(health.places, health.masks)
        while frame := source.read(0):
            result = track_frame(pipeline, runner, frame)
            counter.observe(condition := health.update(result, pipeline.thumbnail))
            for doubt in condition.doubts:
                doubts.setdefault(doubt, frame.captured)
            health.counted(counter.update(result)[1])
            follow_up(pipeline, runner)
            seconds = frame.captured + 1 / source.fps
    counter.end_all("shutdown")
    return crossings, seconds, doubts


def _check_within(args: argparse.Namespace, tally: list[Tallied], seconds: float) -> None:
    for row in tally:
        if row.time > seconds + args.tolerance:
            as_minutes = row.time % 60 == 0 and row.time / 60 <= seconds + args.tolerance
            advice = "a spreadsheet takes 1:05 for hours and minutes, so type 0:01:05 or 65 there"
            raise BadInput(
                f"{args.tally}, row {row.row}: {clock_text(row.time)} is past the clip's end, at "
                f"{clock_text(seconds)}; {advice if as_minutes else 'times count from the start of the clip'}"
            )


def _note_untallied(untallied: list[str]) -> None:
    if untallied:
        log.warning(
            "note: the tally has no row for %s, as if nobody crossed; --line names the lines that were tallied",
            ", ".join(untallied),
        )


def _tolerance(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= _WIDEST_TOLERANCE_SECONDS:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be above 0 and at most {_WIDEST_TOLERANCE_SECONDS} seconds, not {text!r}")
