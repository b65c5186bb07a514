"""Runs the bundled artifact and the yard's own on yard-later.mp4, and sets them side by side.

Run it as: python compare.py yard-later.mp4 yard.ssa
"""

import statistics
import sys
import time
from collections import defaultdict

from clips import CLIPS

import sceneshift


def main(clip: str, own_artifact: str) -> None:
    frames, night = CLIPS["yard-later.mp4"]
    print(f"{'artifact':18}{'scene':7}{'usual combo':20}{'people a frame':>15}{'ids used':>10}{'CPU a frame':>13}")
    for title, artifact in (("bundled", None), ("with specialists", own_artifact)):
        scenes, before = defaultdict(list), time.process_time()
        for message in sceneshift.track(clip, artifact):
            scene, now = "night" if frames[message.frame - 1] in night else "day", time.process_time()
            scenes[scene].append((message.combo, [track.id for track in message.tracks], now - before))
            before = now
        for scene, rows in scenes.items():
            combos, ids, seconds = zip(*rows, strict=True)
            people, distinct = statistics.fmean(map(len, ids)), len(set().union(*ids))
            cpu = f"{1e3 * statistics.median(seconds):.0f} ms"
            print(f"{title:18}{scene:7}{statistics.mode(combos):20}{people:15.1f}{distinct:10}{cpu:>13}")


if __name__ == "__main__":
    main(*sys.argv[1:])
