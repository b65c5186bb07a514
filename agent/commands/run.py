"""`sceneshift run`."""

import argparse
import contextlib
import signal
import threading

from agent.artifact.active import active_artifact
from agent.assembly import build_pipeline
from agent.capture.opening import open_source
from agent.config import load_config
from agent.identity import Identity, default_device_name
from agent.mqtt.link import Link
from agent.outputs.fanout import Outputs
from agent.service import Service

_BROKER_PATIENCE_SECONDS = 1.0  # so that a broker that is there misses no message of a short clip


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="a video, a folder of frames or a MOTChallenge sequence")
    add("--artifact", metavar="FILE", help="default: the bundled one")
    add("--fps", type=float, metavar="N", help="the least frames a second through a detector (default: the artifact's)")
    add("--threads", type=int, metavar="N", help="for the detector (default: 1)")
    add("--realtime", action="store_const", const=True, help="play a file as a camera would, dropping late frames")
    add("--mqtt", metavar="URL", help="publish to mqtt://HOST:PORT or mqtts://HOST:PORT")
    add("--device", metavar="NAME", help="this device's name in topics and messages")
    add("--output", action="append", metavar="FILE", help=".jsonl, .txt (MOTChallenge) or .mp4; may be repeated")
    add("--combo", metavar="NAME", help="pin one combo, such as stride-s@416")


def run(args: argparse.Namespace) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    same_names = ("source", "artifact", "fps", "threads", "realtime", "device", "combo", "state_dir")
    flags = {name: getattr(args, name) for name in same_names} | {"outputs": args.output, "mqtt.url": args.mqtt}
    config = load_config(args.config, flags)
    identity = Identity(config.device or default_device_name())
    loaded = active_artifact(config)
    link = Link(config.mqtt, identity.device) if config.mqtt.url else None
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(contextlib.closing(open_source(config)))
        pipeline = build_pipeline(loaded.artifact, config, source)
        outputs = Outputs(config, identity, source, link, state_dir=None)
        if link:
            link.start(_BROKER_PATIENCE_SECONDS)
            stack.callback(link.close)
        stack.callback(outputs.close)
        Service(config, loaded, pipeline, source, outputs).run(stop)
