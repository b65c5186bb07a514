"""Real runs with several cameras: HOTA through mosquitto, memory, and threads against jobs. Wants a quiet machine."""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import msgspec
import psutil

from benchmarks import reference
from benchmarks.figures import Figure
from benchmarks.live import AGENT, broker, subscribed
from benchmarks.several_cameras import SLOWDOWN, UNEQUAL, padding, together
from benchmarks.shared_core import empty_scene
from sceneshift.artifact.file import bundled_artifact, load_artifact, pack
from sceneshift.capture.footage import open_footage
from sceneshift.detectors.settings import DetectorSettings
from sceneshift.runner.runner import Runner
from sceneshift.values import Frame
from sceneshift.values.jobs import Job
from sceneshift_design.sweep.recording import Recording

_MEMORY_FRAMES = 375
_JOBS = 40  # for each core


def run(shared: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        yield from through_mosquitto(shared, Path(name))
        yield from memory(shared, Path(name))
    yield from threads_against_jobs(shared)


def through_mosquitto(shared: Path, folder: Path) -> Iterator[Figure]:
    """A process has one artifact, so this uses the bundled one, which was designed on three of the four."""
    artifact = msgspec.structs.replace(load_artifact(bundled_artifact()).artifact, profile=reference.profile())
    (folder / "site.ssa").write_bytes(pack(artifact))
    pairs = [(recording, artifact) for recording in reference.recordings(shared)]
    sequences = {path.name: path for path in reference.full_sequences(shared)}
    paddings = {recording.name: padding(recording, pairs, UNEQUAL) for recording, _ in pairs}
    sources = {r.name: _padded_frames(sequences[r.name], r, *paddings[r.name], folder / r.name) for r, _ in pairs}
    with broker() as port, subscribed(port, "sceneshift/+/cameras/+/tracks") as messages:
        flags = ["--config", _config(folder, sources), "--artifact", str(folder / "site.ssa"), "--realtime"]
        command = [sys.executable, "-m", "benchmarks.slowed", str(SLOWDOWN), "run", *flags]
        subprocess.run([*command, "--mqtt", f"mqtt://127.0.0.1:{port}"], stderr=subprocess.DEVNULL, check=True)
    hotas = []
    for name, (before, _) in paddings.items():
        own = [m | {"frame": m["frame"] - before} for m in messages if m["camera_name"] == name and m["frame"] > before]
        (folder / "heard.jsonl").write_text("\n".join(map(json.dumps, own)))
        scorer = shared / "tools/streaming.py"
        hotas.append(float(reference.run_peer_tool(scorer, sequences[name], folder / "heard.jsonl")))
    live, replayed = statistics.fmean(hotas), together(pairs, UNEQUAL)
    yield Figure("four cameras, simulated slowdown 4: live HOTA by streaming.py", live, detail=str(hotas))
    yield Figure("  its distance from the replay", abs(live - replayed.hota), at_most=2, detail=f"replay {replayed}")


def memory(shared: Path, folder: Path) -> Iterator[Figure]:
    """Four different scenes, so that they do not all run one network."""
    clips = {path.name: _at_720p(path, folder / f"{path.name}.mp4") for path in reference.full_sequences(shared)}
    alone = [_megabytes(_config(folder, {name: clip})) for name, clip in clips.items()]
    all_four = _megabytes(_config(folder, clips))
    for title, summary in (("median", statistics.median), ("peak", max)):
        one, four = statistics.fmean(map(summary, alone)), summary(all_four)
        each = ", ".join(f"{summary(run):.0f}" for run in alone)
        yield Figure(
            f"{title} memory with one camera at 720p, mean of four scenes", one, "MB", at_most=110, detail=each
        )
        yield Figure("  for each further camera", (four - one) / 3, "MB", at_most=30, detail=f"four take {four:.0f} MB")


def threads_against_jobs(shared: Path) -> Iterator[Figure]:
    cores, artifact = len(os.sched_getaffinity(0)), load_artifact(bundled_artifact()).artifact
    footage = open_footage(shared / "sequences/PETS09-S2L1")
    frame = Frame(1, 0.0, 0.0, footage.size, next(footage.images()))
    for combo in map(artifact.combo_named, ("stride-s@416", "stride-m@640")) if cores > 1 else ():
        job = Job(artifact.family_of(combo), combo, frame)
        rounds = [(_throughput(job, cores, 1), _throughput(job, 1, cores)) for _ in range(5)]
        (jobs, jobs_cpu), (threads, threads_cpu) = map(max, zip(*rounds, strict=True))
        detail = f"{jobs:.0f} fps at {1e3 * jobs_cpu:.1f} ms of CPU, against {threads:.0f} at {1e3 * threads_cpu:.1f}"
        name = f"{combo.name}: {cores} jobs at once against one job on {cores} threads"
        yield Figure(name, jobs / threads, "×", at_least=1, detail=detail)


def _throughput(job: Job, workers: int, threads: int) -> tuple[float, float]:
    """Frames a second, and CPU seconds a frame."""
    runner, count = Runner(DetectorSettings(threads=threads), cameras=workers), _JOBS * workers * threads
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(runner.run, [job] * 10 * workers))
        began, cpu = time.monotonic(), time.process_time()
        list(pool.map(runner.run, [job] * count))
    return count / (time.monotonic() - began), (time.process_time() - cpu) / count


def _padded_frames(sequence: Path, recording: Recording, before: int, after: int, folder: Path) -> Path:
    folder.mkdir()
    cv2.imwrite(str(empty := folder.with_suffix(".jpg")), cv2.resize(empty_scene(recording), recording.size))
    for number, image in enumerate(open_footage(sequence).images(), before):
        cv2.imwrite(str(folder / f"{number}.jpg"), image)
    for number in (*range(before), *range(before + recording.length, before + recording.length + after)):
        os.link(empty, folder / f"{number}.jpg")
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={recording.fps}\n")
    return folder


def _at_720p(sequence: Path, path: Path) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (1280, 720))
    images = itertools.chain.from_iterable(open_footage(sequence).images() for _ in itertools.count())
    for image in itertools.islice(images, _MEMORY_FRAMES):
        writer.write(cv2.resize(image, (1280, 720)))
    writer.release()
    return path


def _config(folder: Path, sources: dict[str, Path]) -> str:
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
