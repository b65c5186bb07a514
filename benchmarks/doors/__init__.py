"""Crossings at real doors, from the installed default with only a line given. The tallies are model-labelled.

DOOR_CLIPS names the folder with the clips of clips.toml. DOORS=tuning leaves out the cameras that are held back.
"""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.doors.alterations import Alteration
from benchmarks.doors.clips import Door, Score, doors
from benchmarks.doors.playing import play
from benchmarks.figures import OURS, Figure, Lacking, Measured, Point, Table
from benchmarks.peers import counting
from benchmarks.peers import playing as peers
from benchmarks.peers.blobs import Blobs
from benchmarks.peers.networks import YOLO_320, network
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.counting.agreement import Finding
from sceneshift.counting.settings import CountingRules
from sceneshift.selection.settings import SelectionSettings
from sceneshift.values import View

_SLOWDOWN = 10
_PACES = {"every frame": None, f"slowdown {_SLOWDOWN}": _SLOWDOWN}
ALL = "all"


@dataclass
class Row:
    """One counter at one pace."""

    findings: dict[str, list[Finding]] = field(default_factory=dict)  # by camera
    views: dict[str, list[View]] = field(default_factory=dict)  # on which its clips ended
    cpu_seconds: float = 0.0
    seconds: float = 0.0  # of video

    def score(self, camera: str) -> Score:
        return Score.of([each for name, found in self.findings.items() if camera in (name, ALL) for each in found])

    @property
    def cpu(self) -> float:
        """Percent of one core."""
        return 100 * self.cpu_seconds / self.seconds


def run(shared: Path) -> Iterator[Measured]:
    wanted = doors_at_hand()
    rivals: list[peers.Peer] = [network(shared, YOLO_320), Blobs()]
    theirs = {(peer.name, pace): _peer(peer, wanted, slowdown) for peer in rivals for pace, slowdown in _PACES.items()}
    ours = {(OURS, pace): counted(tuple(wanted), bundled_artifact(), slow, None) for pace, slow in _PACES.items()}
    rows = ours | theirs
    # On this machine the peers keep up with a camera, and so take every frame of it.
    live = counted(tuple(wanted), bundled_artifact(), 1, None)
    yield table({(OURS, "as a camera"): live} | rows, wanted)
    for (counter, pace), row in rows.items():
        total = row.score(ALL)
        yield Point(counter, row.cpu, 200 * total.found / (2 * total.found + total.errors), _PACES[pace] is not None)
    yield from _targets(rows, [door.name for door in wanted], [peer.name for peer in rivals])
    yolo = rows[rivals[0].name, "every frame"]
    yield Figure("as a camera: CPU time over YOLO26n's", live.cpu / yolo.cpu, at_most=0.33)
    yield from (_by_feet(door) for door in wanted if (door.seen_as, door.judged_by) == ("door", "feet"))


def _by_feet(door: Door) -> Figure:
    score = counted((door,), bundled_artifact(), None, None, rules=CountingRules(anchor="feet")).score(ALL)
    name = f'every frame, {door.name} with `anchor = "feet"`: errors'
    return Figure(name, score.errors, detail=f"{score}, of {score.tallied}")


def doors_at_hand() -> list[Door]:
    return checked(doors(held_back=os.environ.get("DOORS") != "tuning"))


def checked(wanted: list[Door]) -> list[Door]:
    if lacking := [advice for door in wanted for advice in door.lacking()]:
        raise Lacking("\n".join(["`make data` fetches the clips", *lacking]))
    return wanted


@functools.cache
def counted(
    cameras: tuple[Door, ...],
    artifact: Path,
    slowdown: float | None,
    combo: str | None,
    alteration: Alteration | None = None,
    rules: CountingRules | None = None,
) -> Row:
    row, loaded = Row(), load_artifact(artifact).artifact
    for door in cameras:
        for clip in door.clips:
            played = play(clip.file, door.line, loaded, slowdown, SelectionSettings(combo=combo), alteration, rules)
            row.findings.setdefault(door.name, []).extend(clip.findings(played.crossings))
            row.cpu_seconds += played.cpu_seconds
            row.seconds += played.results[-1].frame.captured
            row.views.setdefault(door.name, []).append(played.results[-1].view)
    return row


def _peer(peer: peers.Peer, cameras: list[Door], slowdown: float | None) -> Row:
    """It is told which point of a person the tally follows, and gets each camera's best setting in hindsight."""
    row = Row()
    for door in cameras:
        tried = [[peers.play(peer, clip.file, setting, slowdown) for clip in door.clips] for setting in peer.settings]
        findings = (_findings(door, runs, margin) for runs in tried for margin in counting.MARGINS)
        row.findings[door.name] = min(findings, key=lambda found: Score.of(found).errors)
        row.cpu_seconds += sum(each.cpu_seconds for each in tried[0])
        row.seconds += sum(each.times[-1] for each in tried[0])
    return row


def _findings(door: Door, runs: list[peers.Run], margin: float) -> list[Finding]:
    counted = (list(counting.crossings(each, door.line, door.judged_by, margin)) for each in runs)
    return [each for clip, crossings in zip(door.clips, counted, strict=True) for each in clip.findings(crossings)]


def table(rows: dict[tuple[str, str], Row], cameras: list[Door]) -> Table:
    names, held_back = [*(door.name for door in cameras), ALL], {door.name for door in cameras if door.held_back}
    first = next(iter(rows.values()))
    headings = [f"{name}{'†' * (name in held_back)} ({first.score(name).tallied})" for name in names]
    lines = [
        [f"{counter}, {pace}", *(str(row.score(name)) for name in names), f"{row.cpu:.1f}%"]
        for (counter, pace), row in rows.items()
    ]
    return Table(["Crossings found, + extra (of those tallied)", *headings, "CPU"], lines)


def _targets(rows: dict[tuple[str, str], Row], cameras: list[str], rivals: list[str]) -> Iterator[Figure]:
    for pace in _PACES:
        ours = rows[OURS, pace]
        total = ours.score(ALL)
        yield Figure(f"{pace}: crossings found", 100 * total.found / total.tallied, "%", at_least=95)
        yield Figure(f"{pace}: extra crossings", 100 * total.extra / total.tallied, "%", at_most=5)
        worst, camera = min((ours.score(name).found / ours.score(name).tallied, name) for name in cameras)
        yield Figure(f"{pace}: crossings found at the worst camera", 100 * worst, "%", at_least=85, detail=camera)
        for peer in rivals:
            # Nothing beats a peer that makes no error, so there it is enough to make none either.
            lost = [name for name in cameras if ours.score(name).errors >= max(rows[peer, pace].score(name).errors, 1)]
            yield Figure(f"{pace}: cameras where {peer} is not beaten", len(lost), at_most=0, detail=", ".join(lost))
    ours, yolo = rows[OURS, "every frame"], rows[rivals[0], "every frame"]
    yield Figure("every frame: CPU time over YOLO26n's", ours.cpu / yolo.cpu, at_most=0.33)
