"""The Stride detectors beside YOLOX-nano int8: accuracy, time, the cost of int8, and tracking."""

import importlib.resources
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.reference import FULL_SEQUENCES
from sceneshift_design.training.flatbuffer import tflite_of
from sceneshift_design.training.graph import operations_of
from sceneshift_design.training.weights import load_weights

TARGETS = {"stride-s": (0.02, 0.6), "stride-m": (0.05, 1.3)}  # lead in AP50, and share of YOLOX-nano's time
PEER_THRESHOLD, STRIDE_THRESHOLD = 0.35, 0.65
MODELS = Path(str(importlib.resources.files("sceneshift_models")))

# peer.py fixes its tracker's threshold, so the tracker is swapped for one with the threshold given.
_TRACKING = """
import sys, pathlib, peer
kind, threshold, tracker = sys.argv[1], float(sys.argv[2]), peer.ByteTrackTracker
peer.ByteTrackTracker = lambda frame_rate, **_: tracker(
    frame_rate=frame_rate, track_activation_threshold=threshold + 0.05, high_conf_det_threshold=threshold
)
print(*(peer.peer_hota(kind, 1, pathlib.Path(sequence)) for sequence in sys.argv[3:]))
"""


def run(shared: Path) -> Iterator[Figure]:
    for name, (lead, time_share) in TARGETS.items():
        int8 = _detection(shared, MODELS / f"{name}.tflite")
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(tflite_of(operations_of(load_weights(MODELS / f"{name}.npz"))))
            exact = _detection(shared, Path(file.name))
        for size in (224, 320, 416, 640):
            (ap, ms), (peer_ap, peer_ms) = int8[f"stride@{size}"], int8[f"yolox-nano@{size}"]
            combo, judged = f"{name}@{size}", size >= 416
            yield Figure(
                f"{combo}: AP50 above YOLOX-nano",
                round(100 * (ap - peer_ap), 1),
                "pts",
                at_least=100 * lead if judged else None,
                detail=f"{ap:.3f} against {peer_ap:.3f}",
            )
            yield Figure(
                f"{combo}: time over YOLOX-nano's",
                ms / peer_ms,
                at_most=time_share if judged else None,
                detail=f"{ms} ms against {peer_ms}",
            )
        rise = min(int8[f"stride@{large}"][0] - int8[f"stride@{small}"][0] for small, large in ((320, 416), (416, 640)))
        yield Figure(f"{name}: least rise in AP50 from 320 to 416 to 640", 100 * rise, "pts", at_least=0)
        gap = max(abs(exact[combo][0] - int8[combo][0]) for combo in int8)
        yield Figure(f"{name}: widest AP50 gap between int8 and float", 100 * gap, "pts", at_most=1.5)
    peer = _hota(shared, "yolox", PEER_THRESHOLD)
    ours = _hota(shared, str(MODELS / "stride-s.tflite"), STRIDE_THRESHOLD)
    pairs = ", ".join(
        f"{name} {own:.1f}/{other:.1f}" for name, own, other in zip(FULL_SEQUENCES, ours, peer, strict=True)
    )
    mean, peer_mean = (round(sum(scores) / len(scores), 1) for scores in (ours, peer))
    yield Figure("stride-s: HOTA in the peer's pipeline, slowdown 1", mean, at_least=peer_mean, detail=pairs)


def _detection(shared: Path, model: Path) -> dict[str, tuple[float, float]]:
    """AP50 and milliseconds, by detector and size."""
    rows = map(str.split, _tool(shared, "detection_ap.py", str(model)).splitlines())
    return {row[0]: (float(row[2]), float(row[3])) for row in rows}


def _hota(shared: Path, detector: str, threshold: float) -> list[float]:
    return [float(score) for score in _tool(shared, "-c", _TRACKING, detector, str(threshold)).splitlines()[-1].split()]


def _tool(shared: Path, *arguments: str) -> str:
    python = Path(os.environ["PEERS_PYTHON"]).absolute()
    command = [str(python), *arguments, *(str(shared / "sequences" / name) for name in FULL_SEQUENCES)]
    return subprocess.run(command, cwd=shared / "tools", capture_output=True, text=True, check=True).stdout
