"""What `sceneshift audit` prints, for programs and for people."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

from sceneshift.counting.agreement import Finding, Outcome
from sceneshift.counting.tallies import DIRECTIONS

Report = dict[str, Any]

_OPPOSITE = dict(zip(DIRECTIONS, reversed(DIRECTIONS), strict=True))
_HEADINGS = ("Line", "Direction", "Tallied", "Counted", "Error", "Missed", "Extra", "Wrong way")


def summarise(findings: Sequence[Finding], lines: Sequence[str]) -> Report:
    """Findings on other lines are left out."""
    findings = [finding for finding in findings if finding.line in lines]
    return {
        "lines": {line: _by_direction([each for each in findings if each.line == line]) for line in lines},
        "total": _by_direction(findings) | {"both": _figures(findings, DIRECTIONS)},
        "disagreements": [
            dataclasses.asdict(finding) | {"time": round(finding.time, 2)}
            for finding in findings
            if finding.outcome != "agreed"
        ],
    }


def as_text(report: Report) -> str:
    both = report["total"]["both"]
    rows = [_cells(line, way, figures) for line, ways in report["lines"].items() for way, figures in ways.items()]
    totals = report["total"] if len(report["lines"]) > 1 else {"both": both}
    rows += [_cells("(all)", way, figures) for way, figures in totals.items()]
    parts = [
        f"Counted {both['counted']} where the tally has {both['tallied']}, in {clock_text(report['seconds'])} of "
        f"footage. {both['agreed']} agree in line and direction, to within {report['tolerance']:g} s.",
        _table([_HEADINGS, *rows], texts=2),
    ]
    if moments := [_moment(disagreement) for disagreement in report["disagreements"]]:
        parts.append(_table([("Time", "Line", "Direction", "Disagreement"), *moments], texts=4))
    return "\n\n".join(parts)


def clock_text(seconds: float) -> str:
    """As a video player shows it."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)) + f":{tenths / 10:04.1f}"


def _by_direction(findings: Sequence[Finding]) -> Report:
    return {way: _figures(findings, [way]) for way in DIRECTIONS}


def _figures(findings: Sequence[Finding], ways: Sequence[str]) -> Report:
    """A crossing that went the wrong way is listed under the tally's direction, and was counted under the other."""
    outcomes = Counter(finding.outcome for finding in findings if finding.direction in ways)
    turned = sum(finding.outcome == "wrong_way" and _OPPOSITE[finding.direction] in ways for finding in findings)
    tallied = outcomes["agreed"] + outcomes["missed"] + outcomes["wrong_way"]
    counted = outcomes["agreed"] + outcomes["extra"] + turned
    return {
        "tallied": tallied,
        "counted": counted,
        "error": counted - tallied,
        "error_percent": round(100 * (counted - tallied) / tallied, 1) if tallied else None,
    } | {outcome: outcomes[outcome] for outcome in get_args(Outcome)}


def _cells(line: str, way: str, figures: Report) -> list[str]:
    error = f"{figures['error']:+}" if figures["error"] else "0"
    if figures["error"] and figures["tallied"]:
        error += f" ({figures['error_percent']:+.1f}%)"
    cells = figures["tallied"], figures["counted"], error, figures["missed"], figures["extra"], figures["wrong_way"]
    return [line, way, *map(str, cells)]


def _moment(finding: Report) -> list[str]:
    what = {
        "missed": "missed: row {row} was not counted",
        "extra": "extra: track {track} is not in the tally",
        "wrong_way": "wrong way: row {row} was counted as {opposite}, on track {track}",
    }[finding["outcome"]].format(**finding, opposite=_OPPOSITE[finding["direction"]])
    return [clock_text(finding["time"]), finding["line"], finding["direction"], what]


def _table(rows: Sequence[Sequence[str]], texts: int) -> str:
    """The first `texts` columns are set to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{{:{'<' if index < texts else '>'}{width}}}" for index, width in enumerate(widths)]
    return "\n".join("  ".join(formats).format(*row).rstrip() for row in rows)
