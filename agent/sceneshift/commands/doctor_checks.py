"""What `doctor` looks at. What a running agent holds is not opened twice, and nothing is published or changed."""

import contextlib
import errno
import functools
import itertools
import logging
import math
import os
import shutil
import socket
import struct
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import psutil

from sceneshift.artifact.envelope import LARGEST_FILE, open_envelope
from sceneshift.artifact.file import load_artifact, read_artifact_bytes
from sceneshift.capture.feeds import OPEN_SECONDS
from sceneshift.capture.opening import open_source
from sceneshift.capture.settings import CaptureSettings, has_unchecked_certificate
from sceneshift.config.cameras import Keys
from sceneshift.config.file import build_config, read_own_keys
from sceneshift.config.in_force import saved_in_words, shapes_in_force
from sceneshift.config.parts import Config
from sceneshift.counting.areas import check_areas
from sceneshift.detectors.backend import Backend
from sceneshift.errors import BadInput
from sceneshift.health.local import STATUS, agent_status, ask
from sceneshift.health.thermal import Thermometer
from sceneshift.health.timesync import clock_synchronised
from sceneshift.mqtt.client import NotConnected, connect_once
from sceneshift.protocol.messages import doubt_in_words
from sceneshift.runner.runner import workers_for
from sceneshift.selection.settings import SelectionSettings
from sceneshift.store.active import active_artifact_path
from sceneshift.store.slots import Slots
from sceneshift.system.state import state_directory
from sceneshift.updates.probe import Findings, probe
from sceneshift.values import Size
from sceneshift.values.family import PIXEL_SHARE

_DARKEST = 8  # of 255
_WASTEFUL_PIXELS = 3  # times those of the largest input; 720p is not, with the bundled artifact


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL"]
    part: str
    text: str
    fix: str = ""


_Advice = Callable[[Size], Iterator[Finding]]


def examine(path: Path | None, flags: Mapping[str, Any]) -> Iterator[Finding]:
    own = read_own_keys(path, flags)
    config = build_config(own, path, flags)
    logging.disable(logging.WARNING)  # the findings say it all
    state_dir = state_directory(config.state_dir)
    status = agent_status(state_dir)
    yield Finding("ok", "config", "every key is known and in range")
    checks = {
        "shapes": _shapes(own, path, flags, status),
        "state": _state(state_dir, status),
        "camera": _cameras(config, status),
        "broker": _broker(config),
        "serial": _serial(config),
        "live view": _live_view(config, state_dir, status),
        "artifact": _artifact(config, state_dir, status),
        "board": _board(config),
    }
    for part, findings in checks.items():
        yield from _despite_errors(part, findings)


def _despite_errors(part: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except BadInput as error:
        yield Finding("FAIL", part, str(error))
    except OSError as error:
        fix = "run with sudo" if isinstance(error, PermissionError) else "correct the path"
        yield Finding("FAIL", part, f"{error.filename}: {error.strerror}", fix)


def _shapes(own: Keys, path: Path | None, flags: Mapping[str, Any], status: dict[str, Any] | None) -> Iterator[Finding]:
    """Silent while they are the file's, and every area's lines are among them."""
    keys, notes = shapes_in_force(own, path, flags)
    config = build_config(keys, path, flags)
    check_areas(config.outputs.areas, {c.name: [line.name for line in c.counting.lines] for c in config.cameras})
    if path is None and status and status.get("saved_shapes"):
        notes = [saved_in_words(status["saved_shapes"])]
    yield from (Finding("ok", "shapes", note) for note in notes)


def _state(state_dir: Path, status: dict[str, Any] | None) -> Iterator[Finding]:
    existing = next(folder for folder in (state_dir, *state_dir.absolute().parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    if not existing.is_dir() or not (status is not None or os.access(existing, os.W_OK)):
        yield Finding("FAIL", "state", f"{state_dir} cannot be written", "run with sudo, or set `state_dir`")
    elif status and status.get("storage_problem"):
        yield Finding("FAIL", "state", status["storage_problem"], "make room, or close the program that holds the file")
    elif free < 2 * LARGEST_FILE:
        yield Finding("warn", "state", f"{state_dir} has {free / 1e6:.0f} MB free", "make room, or flashing may fail")
    else:
        agent = "no agent is running" if status is None else "an agent is running"
        yield Finding("ok", "state", f"{state_dir}, {free / 1e9:.1f} GB free; {agent}")
    for name, area in (status or {}).get("areas", {}).items():
        yield from (Finding("warn", "area", f"{name}: {doubt['detail']}") for doubt in area.get("doubts", ()))


def _cameras(config: Config, status: dict[str, Any] | None) -> Iterator[Finding]:
    """Side by side, since each takes some seconds."""
    running: dict[str | None, dict[str, Any]] = status.get("cameras", {None: status}) if status else {}
    cameras = {camera.name: camera.capture for camera in config.cameras}
    if running and not any(capture.source for capture in cameras.values()):
        cameras = dict.fromkeys(running, config.capture)

    def examine_one(name: str | None) -> list[Finding]:
        advise = functools.partial(_sub_stream, config, cameras[name])
        own = _camera_of_agent(running[name], advise) if name in running else _camera(cameras[name], advise)
        found = [*_despite_errors("camera", own), *_https(cameras[name])]
        return [replace(finding, text=f"{name}: {finding.text}") if name else finding for finding in found]

    with ThreadPoolExecutor(len(cameras)) as pool:
        yield from itertools.chain.from_iterable(pool.map(examine_one, cameras))


def _camera_of_agent(status: dict[str, Any], advise: _Advice) -> Iterator[Finding]:
    if status["camera"] == "ok":
        yield Finding("ok", "camera", f"gives the running agent {status['source_fps']:g} fps")
        yield from (Finding("FAIL", "counts", doubt_in_words(doubt)) for doubt in status.get("doubts", ()))
        yield from advise(status.get("source_size", (0, 0)))
    else:
        text = f"{status['camera']}: {status['camera_error'] or 'no frame yet'}"
        gone = status["camera"] in ("waiting", "lost", "frozen", "ended")
        remedy = "check its cable and power, and `source`; the agent keeps trying"
        yield Finding("FAIL", "camera", text, remedy if gone else "look at its lens, its light and its mount")


def _camera(capture: CaptureSettings, advise: _Advice) -> Iterator[Finding]:
    if not capture.source:
        yield Finding("warn", "camera", "no source is set", "choose one on the page that `sceneshift setup` names")
        return
    with contextlib.closing(open_source(capture)) as source:
        source.start()
        deadline, frame = time.monotonic() + 2 * OPEN_SECONDS, None
        while not frame and not source.problem and time.monotonic() < deadline:
            frame = source.read(0.1)
        if not frame:
            fix = "check its cable and power, and `source`; the forms are in docs/guides/cameras.md"
            yield Finding("FAIL", "camera", source.problem or "no frame came", fix)
            return
        settled = time.monotonic() + 2.5
        while source.live and time.monotonic() < settled:
            frame = source.read(0.1) or frame
        text = f"{frame.size[0]}×{frame.size[1]} at {source.fps:.0f} fps"
        if frame.image.mean() < _DARKEST:
            yield Finding("warn", "camera", f"{text}, but the picture is black", "check the lens cap and the light")
        else:
            yield Finding("ok", "camera", text)
        yield from advise(frame.size)


def _sub_stream(config: Config, capture: CaptureSettings, size: Size) -> Iterator[Finding]:
    if "://" not in (capture.source or "") or capture.camera.decoder != "software":
        return
    try:
        artifact = load_artifact(active_artifact_path(config.artifact, config.state_dir)).artifact
    except (BadInput, OSError):
        return  # the artifact's own check reports it
    used = PIXEL_SHARE * max(combo.size for combo in artifact.combos) ** 2
    if (excess := size[0] * size[1] / used) >= _WASTEFUL_PIXELS:
        text = f"{size[0]}×{size[1]} is {excess:.0f} times the pixels that any detector takes, and all are decoded"
        enough = "×".join(str(round(side / math.sqrt(excess))) for side in size)
        yield Finding("warn", "stream", text, f"use the camera's sub-stream; {enough} or more does as well")


def _https(capture: CaptureSettings) -> Iterator[Finding]:
    if has_unchecked_certificate(capture.source, capture.camera):
        fix = "set `verify = true` under [camera]; a refusal then says how to accept a self-signed one"
        yield Finding("warn", "https", "the camera's certificate is not checked", fix)


def _broker(config: Config) -> Iterator[Finding]:
    if not config.mqtt.url:
        yield Finding("ok", "broker", "none is set")
        return
    address = config.mqtt.address()
    try:
        connect_once(config.mqtt).disconnect()
    except NotConnected as error:
        cause, _, fix = str(error).partition("; ")
        yield Finding("FAIL", "broker", cause, fix)
        return
    remote = "on" if config.flashing.trusted_keys else "off"
    yield Finding(
        "ok", "broker", f"{address} accepts us{' over TLS' if address.tls else ''}; remote flashing is {remote}"
    )


def _serial(config: Config) -> Iterator[Finding]:
    """The port is not opened, since that resets an Arduino."""
    if not (port := config.outputs.serial.port) or "://" in port:
        return
    if not Path(port).exists():
        yield Finding("FAIL", "serial", f"there is no {port}", "check the cable, and see `ls /dev/serial/by-id`")
    elif not os.access(port, os.W_OK):
        yield Finding("FAIL", "serial", f"{port} cannot be written", "add the user to the group `dialout`")
    else:
        yield Finding("ok", "serial", port)


def _live_view(config: Config, state_dir: Path, status: dict[str, Any] | None) -> Iterator[Finding]:
    if not config.outputs.live_view.enabled:
        return
    host, port = config.outputs.live_view.host, config.outputs.live_view.port
    try:
        if status is not None and port in _ports_of_agent(state_dir):
            yield Finding("ok", "live view", f"the running agent serves it on port {port}")
            return
    except psutil.Error:
        yield Finding("warn", "live view", f"cannot tell whether the running agent has port {port}", "run with sudo")
        return
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            yield Finding("FAIL", "live view", f"another program has port {port}", "stop it, or change live_view.port")
        else:
            cause = str(error.strerror).partition(" (while")[0]
            yield Finding("FAIL", "live view", f"cannot listen on {host}: {cause}", "change live_view.host or its port")
    else:
        yield Finding("ok", "live view", f"port {port} is free")


def _ports_of_agent(state_dir: Path) -> set[int]:
    if (channel := ask(state_dir, STATUS)) is None:
        return set()
    with channel:
        (pid,) = struct.unpack("i", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("i")))
    return {each.laddr[1] for each in psutil.Process(pid).net_connections("tcp") if each.status == psutil.CONN_LISTEN}


def _artifact(config: Config, state_dir: Path, status: dict[str, Any] | None) -> Iterator[Finding]:
    slots, path = Slots(state_dir), active_artifact_path(config.artifact, config.state_dir)
    ledger, content = slots.ledger(), read_artifact_bytes(path)
    if not config.artifact and ledger.current and path != slots.path(ledger.current):
        yield Finding("FAIL", "artifact", f"the flashed {ledger.current} is damaged", "flash it again")
    if ledger.rolled_back:
        text = f"{ledger.rolled_back.id} was rolled back: {ledger.rolled_back.reason}"
        yield Finding("warn", "artifact", text, "flash a new design when there is one")
    findings = probe(content, config.probing)
    yield Finding("ok", "artifact", f"{open_envelope(content).id}: all {len(findings.seconds)} combos run")
    if warning := findings.platform_warning:
        yield Finding("warn", "artifact", warning, "run `sceneshift profile` here, and compile with that profile")
    if problem := status["backend_problem"] if status else Backend(config.detectors).problem:
        yield Finding(
            "warn", "back end", problem, "see docs/guides/accelerators.md, or remove `backend` from the config"
        )
    for camera in config.cameras:
        its_status = status.get("cameras", {None: status}).get(camera.name) if status else None
        finding = _speed(camera.selection, findings, its_status)
        yield replace(finding, text=f"{camera.name}: {finding.text}") if camera.name else finding
    if len(config.cameras) > 1:
        yield _room_for_all(config, findings)


def _room_for_all(config: Config, findings: Findings) -> Finding:
    workers = workers_for(len(config.cameras), config.detectors)
    capacity = min(workers, (config.budget.cpu_share or math.inf) / config.detectors.threads)
    needed = sum(findings.shares_needed(config.probing)) / capacity
    text = (
        f"{len(config.cameras)} cameras, {workers} at a time: their budgets need {needed:.0%} of that, without decoding"
    )
    if needed <= 1:
        return Finding("ok", "speed", text)
    return Finding("FAIL", "speed", text, "lower `fps`, or set `priority` to say who yields")


def _speed(selection: SelectionSettings, findings: Findings, status: dict[str, Any] | None) -> Finding:
    budget = selection.fps or findings.fps
    seconds = {selection.combo: findings.seconds[selection.combo]} if selection.combo else findings.seconds
    fitting = [combo for combo in seconds if seconds[combo] * budget <= 1]
    quickest = min(seconds, key=seconds.__getitem__)
    best = f"{quickest} reaches {1 / seconds[quickest]:.0f} fps"
    if not fitting:
        return Finding("FAIL", "speed", f"no combo fits {budget:g} fps; {best}", "lower `fps`, or raise `threads`")
    if status and status.get("yielding"):
        text = f"it gets {status['fps']:g} of {status['budget_fps']:g} fps, since it yields to the other cameras"
        return Finding("warn", "speed", text, "lower the cameras' `fps`, or raise this one's `priority`")
    if status and status["over_budget"]:
        # It is on the cheapest combo that suits its view, which at a door is not the quickest of all.
        running = status["combo"] if status["combo"] in seconds else quickest
        alone = f"alone {running} reaches {1 / seconds[running]:.0f} fps"
        text = f"the agent gets {status['fps']:g} of {status['budget_fps']:g} fps"
        if seconds[running] * status["budget_fps"] > 1:
            fix = "raise `threads`, or use a faster board; no quicker combo would see its people"
            return Finding("warn", "speed", f"{text}, and even {alone}", fix)
        fix = "look for heat, `cpu_share`, other programs or a large stream"
        return Finding("warn", "speed", f"{text}, though {alone}", fix)
    return Finding("ok", "speed", f"{len(fitting)} of {len(seconds)} combos fit {budget:g} fps; {best}")


def _board(config: Config) -> Iterator[Finding]:
    if (celsius := Thermometer().celsius()) is not None:
        hot = celsius >= config.budget.max_temperature - 6
        yield Finding("warn" if hot else "ok", "board", f"{celsius:.0f} °C", "add a heat sink or a fan" if hot else "")
    if clock_synchronised() is False:
        yield Finding("warn", "clock", "not synchronised, so times may be wrong", "sudo timedatectl set-ntp true")
