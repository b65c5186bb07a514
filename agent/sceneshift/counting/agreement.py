"""Sets the crossings that were counted beside those that a person tallied, one by one."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sceneshift.counting.tallies import DIRECTIONS, Crossing

Outcome = Literal["agreed", "missed", "extra", "wrong_way"]


@dataclass(frozen=True)
class Tallied:
    time: float
    line: str
    direction: str
    row: int  # in its file


@dataclass(frozen=True)
class Finding:
    """Its time and direction are the tally's, but for an extra crossing."""

    time: float
    outcome: Outcome
    line: str
    direction: str
    row: int | None
    track: int | None


class _Pairing(NamedTuple):
    """Pairs in order of time, as a linked list from the last."""

    merit: tuple[int, float]  # how many, and minus the sum of their gaps
    last: tuple[int, int]
    before: "_Pairing | None"


def compare(tallied: Sequence[Tallied], counted: Sequence[Crossing], tolerance: float) -> list[Finding]:
    """In order of time. Only crossings that have no partner in their own direction can be the wrong way round."""
    findings = []
    for line in {row.line for row in tallied} | {crossing.line for crossing in counted}:
        rows = {way: [row for row in tallied if (row.line, row.direction) == (line, way)] for way in DIRECTIONS}
        ours = {way: [each for each in counted if (each.line, each.direction) == (line, way)] for way in DIRECTIONS}
        rounds: dict[Outcome, Sequence[str]] = {"agreed": DIRECTIONS, "wrong_way": DIRECTIONS[::-1]}
        for outcome, our_ways in rounds.items():
            for way, our_way in zip(DIRECTIONS, our_ways, strict=True):
                pairs = _take_pairs(rows[way], ours[our_way], tolerance)
                findings += [Finding(row.time, outcome, line, way, row.row, each.track) for row, each in pairs]
        for way in DIRECTIONS:
            findings += [Finding(row.time, "missed", line, way, row.row, None) for row in rows[way]]
            findings += [Finding(each.time, "extra", line, way, None, each.track) for each in ours[way]]
    return sorted(findings, key=lambda finding: (finding.time, finding.line, finding.direction, finding.outcome))


def _take_pairs(rows: list[Tallied], ours: list[Crossing], tolerance: float) -> list[tuple[Tallied, Crossing]]:
    """Takes out of both lists as many pairs as there can be, and of those the closest in time.

    Giving each row its nearest crossing would not do: a late tally of a group would slip by one person.
    """
    rows.sort(key=lambda row: row.time)
    ours.sort(key=lambda crossing: crossing.time)
    times = [crossing.time for crossing in ours]
    best = [_Pairing((0, 0.0), (0, 0), None)]  # at n: of the rows so far, with the first n crossings
    for index, row in enumerate(rows):
        low, high = bisect_left(times, row.time - tolerance), bisect_right(times, row.time + tolerance)
        best += best[-1:] * (high + 1 - len(best))
        for n, before in enumerate(best[low:high], low):
            merit = before.merit[0] + 1, before.merit[1] - abs(row.time - times[n])
            best[n + 1] = max(best[n + 1], best[n], _Pairing(merit, (index, n), before), key=lambda each: each.merit)
    pairs, pairing = [], best[-1]
    while pairing.before:
        pairs.append((rows.pop(pairing.last[0]), ours.pop(pairing.last[1])))
        pairing = pairing.before
    return pairs
