"""Real runs, heard through a real mosquitto by a separate subscriber. Wants an otherwise quiet machine."""

import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks import reference
from benchmarks.figures import Figure
from sceneshift.artifact.file import pack
from sceneshift.selection.settings import DEFAULT_EFFORT
from sceneshift.values.clock import unix_time
from sceneshift_design.evaluation.hota import tally
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.streaming import compare

AGENT = str(Path(sys.executable).with_name("sceneshift"))
Messages = list[dict[str, Any]]


def run(shared: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name, broker() as port:
        folder = Path(name)
        for (recording, artifact), path in zip(
            reference.designs(shared), reference.full_sequences(shared), strict=True
        ):
            (folder / "site.ssa").write_bytes(pack(artifact))
            with subscribed(port) as messages:
                _start(path, port, folder, "--artifact", str(folder / "site.ssa")).wait()
            (folder / "heard.jsonl").write_text("\n".join(map(json.dumps, messages)))
            live = float(reference.run_peer_tool(shared / "tools/streaming.py", path, folder / "heard.jsonl"))
            played = Trial(recording, artifact, effort=DEFAULT_EFFORT).play()
            replayed = tally(compare(recording, played.deliveries)).hota
            combos = {result.frame.number: result.combo for result in played.results}
            # A replay's load is steady. Where this machine's was not, the agent switches, and so parts from it.
            alike = np.mean([combos.get(message["frame"]) == message["combo"] for message in messages])
            floor = 40 if recording.name in ("TUD-Stadtmitte", "PETS09-S2L1") else None
            yield Figure(f"{recording.name}, left out: live HOTA by streaming.py", live, at_least=floor)
            detail = f"replay {replayed:.1f}, with the same combo on {alike:.0%} of the frames"
            yield Figure("  its distance from the replay", abs(live - replayed), at_most=2, detail=detail)
        for rivals in (2, 12):
            yield _recovery(shared / "sequences/TUD-Stadtmitte", port, folder, rivals)


def _recovery(sequence: Path, port: int, folder: Path, rivals: int) -> Figure:
    """On a fast machine two rivals may not push the agent over its budget at all, so it is tried with more too."""
    core = {max(os.sched_getaffinity(0))}
    clip = _looped(sequence, folder / f"looped-{rivals}", 3)
    with subscribed(port) as messages:
        agent = _start(clip, port, folder, "--fps", "10", core=core)
        while len(messages) < 100:
            time.sleep(0.05)
        joined, before = unix_time(), messages[-1]["combo"]
        busy = [subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) for _ in range(rivals)]
        try:
            for process in busy:
                os.sched_setaffinity(process.pid, core)
            agent.wait()
        finally:
            for process in busy:
                process.kill()
                process.wait()
    arrivals = np.array([message["received"] for message in messages]) - joined
    starts = np.arange(0, arrivals[-1] - 1.5, 0.05)
    short = starts[arrivals.searchsorted(starts + 1) - arrivals.searchsorted(starts) < 10]
    rate = (arrivals > 2).sum() / (arrivals[-1] - 2)
    return Figure(
        f"{rivals} busy processes join its core: 10 frames in every second after",
        short.max(initial=-0.05) + 0.05,
        "s",
        at_most=2 if rivals == 2 else None,
        detail=f"{before} → {messages[-1]['combo']}, then {rate:.1f} fps",
    )


def _looped(sequence: Path, folder: Path, times: int) -> Path:
    folder.mkdir()
    frames = sorted((sequence / "img1").iterdir())
    for number, frame in enumerate(itertools.chain.from_iterable(frames[:: (-1) ** turn] for turn in range(times)), 1):
        (folder / f"{number}.jpg").symlink_to(frame)
    (folder / "seqinfo.ini").write_bytes((sequence / "seqinfo.ini").read_bytes())
    return folder


def _start(source: Path, port: int, folder: Path, *flags: str, core: set[int] | None = None) -> subprocess.Popen[bytes]:
    pinned = ["taskset", "-c", str(*core)] if core else []
    command = [*pinned, AGENT, "run", str(source), "--realtime", "--mqtt", f"mqtt://127.0.0.1:{port}", *flags]
    return subprocess.Popen([*command, "--state-dir", str(folder / "state")], stderr=subprocess.DEVNULL)


@contextlib.contextmanager
def broker() -> Iterator[int]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # With no config, mosquitto listens on loopback alone.
    search = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    with subprocess.Popen(["mosquitto", "-p", str(port)], env=search, stderr=subprocess.DEVNULL) as mosquitto:
        try:
            yield port
        finally:
            mosquitto.terminate()


@contextlib.contextmanager
def subscribed(port: int, topic: str = "sceneshift/+/tracks") -> Iterator[Messages]:
    messages: Messages = []
    ready, client = threading.Event(), paho.Client(CallbackAPIVersion.VERSION2)

    def subscribe(*_: object) -> None:
        client.subscribe(topic)

    client.on_connect = subscribe
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _client, _data, m: messages.append({"received": unix_time()} | json.loads(m.payload))
    client.connect_async("127.0.0.1", port)
    client.loop_start()
    if not ready.wait(30):
        raise RuntimeError("mosquitto did not start")
    try:
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
