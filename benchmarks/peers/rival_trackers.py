"""Run by the peers' Python: roboflow's trackers on the detections given on standard input.

usage: rival_trackers.py TOOLS SEQUENCE
Prints the streaming HOTA of each tracker and setting for each list of frames, with no delay.
"""

import itertools
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import supervision
import trackers

sys.path.insert(0, sys.argv[1])
from peer import frames
from streaming import describe, streaming_hota

SEQUENCE = Path(sys.argv[2])
FPS, _, WIDTH, _ = describe(SEQUENCE)
SHRINK = WIDTH / 480  # so that camera compensation is quick and the pictures fit in memory


def rivals(threshold):
    for shift, seconds in itertools.product((-0.08, 0, 0.08), (1, 4)):
        common = {"frame_rate": FPS, "lost_track_buffer": 30 * seconds}
        high = {"high_conf_det_threshold": threshold + shift}
        start = {"track_activation_threshold": threshold + shift + 0.05}
        setting = f"threshold {shift:+}, memory {seconds} s"
        yield f"SORT, {setting}", trackers.SORTTracker(**common, **start)
        yield f"OC-SORT, {setting}", trackers.OCSORTTracker(**common, **high)
        yield f"ByteTrack, {setting}", trackers.ByteTrackTracker(**common, **high, **start)
        yield f"C-BIoU, {setting}", trackers.CBIoUTracker(**common, **high, **start)
        if not shift:
            yield f"BoT-SORT, {setting}", trackers.BoTSORTTracker(**common, **high, **start)


def score(tracker, detections, pictures):
    messages, paths = [], {}
    for number, rows in detections:
        now, rows = number / FPS, np.reshape(rows, (-1, 5))
        corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]) / SHRINK
        found = supervision.Detections(corners, confidence=rows[:, 4], class_id=np.zeros(len(rows), int))
        picture = pictures[number - 1] if isinstance(tracker, trackers.BoTSORTTracker) else None
        out, tracks = tracker.update(found, picture, timestamp=now), []
        for track, box in zip(out.tracker_id, out.xyxy * SHRINK, strict=True):
            if track >= 0:
                centre = (box[:2] + box[2:]) / 2
                paths[track] = [point for point in paths.get(track, []) if point[0] > now - 0.7] + [(now, centre)]
                then, there = paths[track][0]
                velocity = (centre - there) / max(now - then, 0.1)
                tracks.append({"id": track, "box": [*box[:2], *(box[2:] - box[:2])], "velocity": velocity})
        messages.append({"frame": number, "time": now, "tracks": tracks})
    return streaming_hota(SEQUENCE, messages)


task = json.load(sys.stdin)
small = [cv2.resize(frame, None, fx=1 / SHRINK, fy=1 / SHRINK) for frame in frames(SEQUENCE)]
print(
    json.dumps([{name: score(rival, run, small) for name, rival in rivals(task["threshold"])} for run in task["runs"]])
)
