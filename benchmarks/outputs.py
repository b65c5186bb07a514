"""What the outputs cost the pipeline's thread for a frame with eight people, and what they cost the card."""

import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.figures import Figure
from sceneshift.config.parts import compose
from sceneshift.counting.counter import PeopleCounter
from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link
from sceneshift.outputs.context import CameraContext, RunContext
from sceneshift.outputs.history.store import FILE_NAME, Store
from sceneshift.service.reporter import DeviceReporter
from sceneshift.values import Frame, Result, Track

_PLACES = {
    "zones": [{"name": f"z{x}", "points": [[x, 0.4], [x + 0.3, 0.4], [x + 0.3, 1], [x, 1]]} for x in (0.1, 0.6)],
    "lines": [{"name": f"l{x}", "points": [[x, 1], [x, 0]]} for x in (0.3, 0.7)],
}
_FRAMES = 1500
_ROUNDS = 5


def run(shared: Path) -> Iterator[Figure]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    setups: tuple[dict[str, Any], ...] = ({}, _PLACES, {"live_view": {"enabled": True, "port": port}})
    results = list(_walkers())
    plain, counting, unwatched = np.min([[_seconds(s, results, port) for s in setups] for _ in range(_ROUNDS)], axis=0)
    yield Figure("tracks, events and count, ready for MQTT", 1e6 * plain, "µs")
    yield Figure("the same with two zones, two lines and buckets", 1e6 * counting, "µs")
    yield Figure("with the live view on and nobody looking, against off", unwatched / plain, "×", at_most=1.1)
    yield Figure("written to the card in a day, with those places", _bytes_a_day() / 1e6, "MB")


def _walkers() -> Iterator[Result]:
    image = np.zeros((720, 1280, 3), np.uint8)
    for number in range(1, _FRAMES + 1):
        places = (640 + 600 * np.sin(number / 100 + np.arange(8))).tolist()
        tracks = [Track(person, (x - 30, 400.3, 60.7, 160.2), (40.1, 0.3), 0.8) for person, x in enumerate(places, 1)]
        yield Result(Frame(number, number / 30, number / 30, (1280, 720), image), "combo", 0, tracks, [], [])


def _seconds(settings: dict[str, Any], results: list[Result], port: int) -> float:
    """The link is never started, so this stops at its outbox."""
    config = compose(settings | {"mqtt": {"url": f"mqtt://127.0.0.1:{port}"}})
    context = RunContext(Identity("bench"), live=True, link=Link(config.mqtt, "bench"))
    outputs = DeviceReporter()
    outputs.open(config.outputs, context, [CameraContext(None, PeopleCounter(config.counting), 30)])
    began = time.thread_time()
    for result in results:
        outputs.cameras[0].frame(result)
    seconds = time.thread_time() - began
    outputs.close()
    return seconds / len(results)


def _bytes_a_day() -> int:
    measures = {"zones": ("entries", "peak", "person_seconds"), "lines": ("in", "out")}
    figures = {(kind, name, measure): 1.5 for kind in measures for name in "ab" for measure in measures[kind]}
    figures |= {("view", "", measure): 1.5 for measure in (*measures["zones"], "seen_seconds")}
    with tempfile.TemporaryDirectory() as folder:
        store, before = Store(Path(folder, FILE_NAME)), psutil.Process().io_counters().write_chars
        for start in range(0, 86400, 900):
            store.save({start: figures}, figures, [start - 900])
        store.close()
    return psutil.Process().io_counters().write_chars - before
