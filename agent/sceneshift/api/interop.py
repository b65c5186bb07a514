"""Tracks in other libraries' forms."""

import importlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from sceneshift.values import Track


def to_supervision(tracks: Iterable[Track]) -> Any:
    """A `supervision.Detections` with corner boxes and `tracker_id`. That package must be installed."""
    supervision, tracks = importlib.import_module("supervision"), list(tracks)
    boxes = np.array([track.box for track in tracks], float).reshape(-1, 4)
    return supervision.Detections(
        xyxy=np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
        confidence=np.array([track.score for track in tracks], float),
        class_id=np.zeros(len(tracks), int),
        tracker_id=np.array([track.id for track in tracks], int),
        data={"class_name": np.full(len(tracks), "person")},
    )
