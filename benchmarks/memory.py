"""The agent's resident memory with one camera and with four, from 720p files in real time."""

import contextlib
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import psutil

from benchmarks import reference
from benchmarks.figures import Figure
from benchmarks.live import AGENT
from sceneshift.capture.footage import open_footage

_MEMORY_FRAMES = 375


def run(shared: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _by_cameras(shared, Path(folder))


def _by_cameras(shared: Path, folder: Path) -> Iterator[Figure]:
    """Four different scenes, so that they do not all run one network."""
    clips = {path.name: _at_720p(path, folder / f"{path.name}.mp4") for path in reference.full_sequences(shared)}
    alone = [_megabytes(cameras_config(folder, {name: clip})) for name, clip in clips.items()]
    all_four = _megabytes(cameras_config(folder, clips))
    for title, summary in (("median", statistics.median), ("peak", max)):
        one, four = statistics.fmean(map(summary, alone)), summary(all_four)
        each = ", ".join(f"{summary(run):.0f}" for run in alone)
        yield Figure(
            f"{title} memory with one camera at 720p, mean of four scenes", one, "MB", at_most=140, detail=each
        )
        yield Figure("  for each further camera", (four - one) / 3, "MB", at_most=30, detail=f"four take {four:.0f} MB")


def _at_720p(sequence: Path, path: Path) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (1280, 720))
    images = itertools.chain.from_iterable(open_footage(sequence).images() for _ in itertools.count())
    for image in itertools.islice(images, _MEMORY_FRAMES):
        writer.write(cv2.resize(image, (1280, 720)))
    writer.release()
    return path


def cameras_config(folder: Path, sources: dict[str, Path]) -> str:
    tables = [f'[[cameras]]\nname = "{name}"\nsource = {json.dumps(str(path))}\n' for name, path in sources.items()]
    (folder / "site.toml").write_text('state_dir = "state"\n' + "".join(tables))
    return str(folder / "site.toml")


def _megabytes(config: str) -> list[float]:
    """Resident, ten times a second from the first message on."""
    log, samples = Path(config).with_name("tracks.jsonl"), []
    log.write_bytes(b"")
    command = [AGENT, "run", "--config", config, "--realtime", "--output", str(log)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as agent:
        while agent.poll() is None:
            with contextlib.suppress(psutil.Error):
                samples += [psutil.Process(agent.pid).memory_info().rss / 1e6] * (log.stat().st_size > 0)
            time.sleep(0.1)
    if agent.returncode:
        raise RuntimeError(f"the agent failed with exit code {agent.returncode}")
    return samples
