"""The doors again: mirrored, rolled, dim, trembling, near, far, turned, walled, poor. DOOR_CLIPS and DOORS apply."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.doors import ALL, counted, doors_at_hand, table
from benchmarks.doors.alterations import ALTERATIONS, POOR_PICTURES, Alteration, further, nearer, rolled
from benchmarks.doors.clips import Door
from benchmarks.figures import OURS, Figure, Measured
from sceneshift.artifact.file import bundled_artifact

_PI_ZERO_SLOWDOWN = 45
_FURTHER_ZOOMS = (0.8, 0.6, 0.4)


def run(shared: Path) -> Iterator[Measured]:
    cameras = doors_at_hand()
    rows = {
        (OURS, name): counted(tuple(cameras), bundled_artifact(), None, None, alteration)
        for name, alteration in ALTERATIONS.items()
    }
    yield table(rows, cameras)
    totals = [row.score(ALL) for row in rows.values()]
    tallied = sum(total.tallied for total in totals)
    yield Figure("altered: crossings found", 100 * sum(total.found for total in totals) / tallied, "%", at_least=95)
    yield Figure("altered: extra crossings", 100 * sum(total.extra for total in totals) / tallied, "%", at_most=5)
    slow = counted(tuple(cameras), bundled_artifact(), _PI_ZERO_SLOWDOWN, None).score(ALL)
    name = f"unaltered, at slowdown {_PI_ZERO_SLOWDOWN}: crossings found"
    yield Figure(name, 100 * slow.found / slow.tallied, "%", detail=f"{slow}, of {slow.tallied}; as on a Pi Zero 2 W")
    for door in cameras:
        if door.judged_by == "centre":  # where feet count, a zoom, a turn or a wall would hide them
            walls = Alteration(wall=door.points), Alteration(wall=(door.points[1], door.points[0]))
            yield _found(door, "from nearer", nearer(door.points))
            yield _found(door, "from further", *map(further, _FURTHER_ZOOMS))
            yield _found(door, "on its side and upside down", rolled(90), rolled(180))
            yield _found(door, "rolled by 45°", rolled(45))
            yield _found(door, "walled at the line", *walls)
            yield _found(door, "noisy at night and coarsely compressed", *POOR_PICTURES)


def _found(door: Door, how: str, *alterations: Alteration) -> Figure:
    scores = [counted((door,), bundled_artifact(), 1, None, each).score(ALL) for each in alterations]
    found = 100 * sum(score.found for score in scores) / sum(score.tallied for score in scores)
    detail = f"{' and '.join(map(str, scores))}, of {scores[0].tallied}"
    return Figure(f"{door.name}, {how}: crossings found", found, "%", at_least=85, detail=detail)
