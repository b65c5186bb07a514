"""The general detectors away from the street, beside those of the first release and YOLO26n, on held-out pictures.

STILLS may name a folder of further sets, each with `images/` and YOLO `labels/`.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.cameras import Camera, cameras
from benchmarks.figures import Figure
from benchmarks.reference import run_peer_tool
from benchmarks.stride import MODELS

FIRST_RELEASE = "05f0f32"
_COMBOS = (("stride-s", 416), ("stride-m", 640))
_PEER = "yolo26n@320"
_LEAST_GAIN = 0.1
_OVERHEAD_STEP = 15


def run(shared: Path) -> Iterator[Figure]:
    found = cameras(shared)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sets = [camera.test[0].path for camera in found.values() if camera.stills]
        sets.append(_as_stills(found["overhead"], folder / "overhead"))
        sets += sorted(Path(os.environ["STILLS"]).iterdir()) if "STILLS" in os.environ else []
        peer, peer_ms = _measure(shared, _PEER, sets)
        for family, size in _COMBOS:
            show = ["git", "show", f"{FIRST_RELEASE}:models/{family}.tflite"]
            (first := folder / "first.tflite").write_bytes(subprocess.check_output(show))
            before, _ = _measure(shared, f"{first}@{size}", sets)
            now, ms = _measure(shared, f"{MODELS / family}.tflite@{size}", sets)
            for path, ap, old, rival in zip(sets, now, before, peer, strict=True):
                title, detail = f"{family}@{size}, {path.name}: AP50", f"{ap:.2f} against"
                yield Figure(f"{title} over the first release", ap - old, "", _LEAST_GAIN, None, f"{detail} {old:.2f}")
                yield Figure(f"{title} over {_PEER}", ap - rival, at_least=0, detail=f"{detail} {rival:.2f}")
            yield Figure(f"{family}@{size}: time over {_PEER}'s", ms / peer_ms, at_most=1, detail=f"{ms} ms")


def _measure(shared: Path, kind: str, sets: list[Path]) -> tuple[list[float], float]:
    """Each set's AP50, and the milliseconds for a picture."""
    words = run_peer_tool(shared / "tools/stills_ap.py", kind, *sets).split()
    return [float(ap) for ap in words[8::2]], float(words[5])


def _as_stills(camera: Camera, folder: Path) -> Path:
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for clip in camera.test:
        for index in range(0, clip.footage.length, _OVERHEAD_STEP):
            labels, name = clip.labels.part(index, index + 1), f"{clip.path.name}-{index:04}"
            cv2.imwrite(str(folder / f"images/{name}.png"), next(clip.footage.images_at([index])))
            boxes = labels.boxes[labels.scored] / (clip.footage.size * 2)
            rows = (f"0 {left + w / 2} {top + h / 2} {w} {h}\n" for left, top, w, h in boxes)
            (folder / f"labels/{name}.txt").write_text("".join(rows))
    return folder
