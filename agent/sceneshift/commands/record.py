"""`sceneshift record`."""

import argparse
import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sceneshift.capture.camera import Camera
from sceneshift.capture.opening import open_source
from sceneshift.capture.recording import Clips
from sceneshift.capture.settings import CameraSettings, names_camera
from sceneshift.capture.source import Source
from sceneshift.config.file import service_config
from sceneshift.errors import BadInput
from sceneshift.health.local import agent_status
from sceneshift.service.frame_sharing import BorrowedFeed
from sceneshift.system.state import locked, state_directory

log = logging.getLogger(__name__)

_SETTLING_SECONDS = 2.5  # for the exposure, and for measuring the frame rate


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="default: the running agent's camera, else the config's")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--max-mb", type=_positive, default=500, metavar="N", help="stop when DIR holds this much (default: 500)")
    add("--seconds", type=_positive, default=10, metavar="N", help="each clip's length (default: 10)")
    add("--every", type=_positive, default=900, metavar="N", help="seconds from clip to clip (default: 900)")
    add("--clips", type=_positive, default=96, metavar="N", help="stop after this many (default: 96, a day's)")


def run(args: argparse.Namespace) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under `nohup`
        signal.signal(signal.SIGHUP, lambda *_: stop.set())
    config = service_config(args.config, {"source": args.source, "state_dir": args.state_dir, "realtime": False})
    state_dir = state_directory(config.state_dir)
    is_footage = bool(config.capture.source and not names_camera(config.capture.source))

    def open_anew() -> Source:
        if args.source is None and not is_footage and agent_status(state_dir) is not None:
            return Camera("of the agent", partial(BorrowedFeed, state_dir), CameraSettings())
        return open_source(config.capture)

    open_anew().close()
    if args.output.is_file():
        raise BadInput(f"{args.output}: is a file; name a folder")
    args.output.mkdir(parents=True, exist_ok=True)
    with locked(args.output, wait=False, busy="another `record` is writing there"):
        clips = Clips(args.output, int(1e6 * args.max_mb))
        if clips.full:
            raise BadInput(f"{args.output}: holds {args.max_mb:g} MB already, or its disk is nearly full")
        try:
            (_sample_footage if is_footage else _sample_camera)(open_anew, clips, args, stop)
        finally:
            clips.end_clip()
    ending = "; there is no room for more" if clips.full else ""
    log.info("%d clips saved, and %s holds %.1f MB%s", clips.saved, args.output, clips.used / 1e6, ending)


def _sample_camera(
    open_anew: Callable[[], Source], clips: Clips, args: argparse.Namespace, stop: threading.Event
) -> None:
    """The camera is open only during a clip, so nothing is decoded in between."""

    def going() -> bool:
        return not stop.is_set() and not clips.full and clips.saved < args.clips

    while going():
        began = time.monotonic()
        with contextlib.closing(open_anew()) as camera:
            camera.start()
            first = None
            while going() and (first is None or time.monotonic() < first + args.seconds):
                frame = camera.read(0.2)
                if frame and first is None:
                    first = frame.captured + _SETTLING_SECONDS
                if frame and first is not None and frame.captured >= first:
                    clips.add(frame, camera.fps)
                elif camera.state == "lost":
                    break
        clips.end_clip()
        while going() and time.monotonic() < began + args.every:
            time.sleep(0.2)


def _sample_footage(
    open_anew: Callable[[], Source], clips: Clips, args: argparse.Namespace, stop: threading.Event
) -> None:
    with contextlib.closing(open_anew()) as footage:
        while not stop.is_set() and not clips.full and (frame := footage.read(0)) and clips.saved < args.clips:
            if frame.captured % args.every < args.seconds:
                # A clip has a constant rate, so each frame goes to the place that its time gives it.
                clips.add(replace(frame, number=round(frame.captured * footage.fps) + 1), footage.fps)
            else:
                clips.end_clip()


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")
