"""The doors again in a mirror, rolled, dim and grey, and trembling. DOOR_CLIPS and DOORS are as for the doors."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.doors import ALL, counted, doors_at_hand, table
from benchmarks.doors.alterations import ALTERATIONS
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
