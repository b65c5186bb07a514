"""The doors again: mirrored, rolled, dim and grey, trembling, nearer and walled. DOOR_CLIPS and DOORS apply."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.doors import ALL, counted, doors_at_hand, table
from benchmarks.doors.alterations import ALTERATIONS, Alteration, nearer
from benchmarks.doors.clips import Door
from benchmarks.figures import OURS, Figure, Measured
from sceneshift.artifact.file import bundled_artifact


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
    for door in cameras:
        if door.judged_by == "centre":  # where feet count, a zoom or a wall would hide them
            yield _nearer(door)
            yield _walled(door)


def _nearer(door: Door) -> Figure:
    score = counted((door,), bundled_artifact(), 1, None, nearer(door.points)).score(ALL)
    found, detail = 100 * score.found / score.tallied, f"{score}, of {score.tallied}"
    return Figure(f"{door.name}, from nearer: crossings found", found, "%", at_least=85, detail=detail)


def _walled(door: Door) -> Figure:
    """With a wall drawn over all on one side of the line, and then over all on the other."""
    walls = Alteration(wall=door.points), Alteration(wall=(door.points[1], door.points[0]))
    scores = [counted((door,), bundled_artifact(), 1, None, wall).score(ALL) for wall in walls]
    found = 100 * sum(score.found for score in scores) / sum(score.tallied for score in scores)
    detail = f"{scores[0]} and {scores[1]}, of {scores[0].tallied}"
    return Figure(f"{door.name}, walled at the line: crossings found", found, "%", at_least=85, detail=detail)
