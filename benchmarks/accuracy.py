"""Streaming HOTA in simulated replays, on footage that the artifact was not designed on."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import reference
from benchmarks.figures import Figure
from sceneshift.artifact.arrays import Array
from sceneshift.artifact.content import Artifact
from sceneshift_design.evaluation.policies import Score, Trial, score_everything
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.sweep.recording import Recording

_LEAD_OVER_PEER = {1: 5, 4: 5, 10: 7}
_YOLO26_PEERS = ("yolo26n@320", "yolo26n@640")
_STEADY_SLOWDOWNS = np.geomspace(1, 40, 15).tolist()
Scores = list[dict[str, Score]]


def run(shared: Path) -> Iterator[Figure]:
    unseen, halved = reference.designs(shared), reference.designs(shared, halved=True)
    for factor, lead in _LEAD_OVER_PEER.items():
        scores = _score(unseen, factor)
        (peer, line), title = _peer(shared, "yolox", factor), f"left out, slowdown {factor}"
        yield Figure(f"{title}: HOTA", _mean(scores, "default"), detail=_rivals(scores))
        yield Figure(f"{title}: over peer.py yolox", _mean(scores, "default") - peer, at_least=lead, detail=line)
        peer, line = _best_yolo26(shared, factor)
        yield Figure(f"{title}: over peer.py yolo26n", _mean(scores, "default") - peer, detail=line)
        yield _gain(f"{title}: over the best fixed combo", scores, at_least=-1)
        if factor == 1:
            yield from (Figure(f"{title}: fixed {c.name}", _mean(scores, c.name)) for c in unseen[0][1].combos)

    gains, unadjusted_gains = [], []
    for factor in _LEAD_OVER_PEER:
        scores, title = _score(halved, factor), f"halves, slowdown {factor}"
        yield Figure(f"{title}: HOTA", _mean(scores, "default"), detail=_rivals(scores))
        yield (gain := _gain(f"{title}: over the best fixed combo", scores))
        gains.append(gain.value)
        plain = [Trial(r, _unadjusted(artifact), slowdown=Slowdown((factor,))).score() for r, artifact in halved]
        unadjusted_gains.append(statistics.fmean(score.hota for score in plain) - _mean(scores, "best fixed"))
    yield Figure("halves: mean gain over the best fixed combo", statistics.fmean(gains), at_least=1.5)
    yield Figure("halves: the same without scenarios' thresholds and box shapes", statistics.fmean(unadjusted_gains))

    for factors, target in (((1, 4, 10, 1), 3), ((4, 16, 40, 4), None)):
        scores, title = _score(unseen, *factors), f"left out, slowdown {Slowdown(factors)}"
        yield Figure(f"{title}: HOTA", _mean(scores, "default"), detail=_rivals(scores))
        yield _gain(f"{title}: over the best that holds", scores, at_least=target)

    yield _gain_at_any_speed("left out", unseen)
    yield _gain_at_any_speed("halves", halved)


def _peer(shared: Path, detector: str, factor: float) -> tuple[float, str]:
    """The mean HOTA of that detector with ByteTrack, and the tool's line with each sequence's."""
    line = reference.run_peer_tool(shared / "tools/peer.py", detector, factor, *reference.full_sequences(shared))
    return float(line.split()[-1]), line


def _best_yolo26(shared: Path, factor: float) -> tuple[float, str]:
    """Its size is chosen on the footage that scores it, which favours the peer."""
    found = {name: _peer(shared, name, factor) for name in _YOLO26_PEERS}
    best, *others = sorted(found, key=found.__getitem__, reverse=True)
    rest = ", ".join(f"{name} {found[name][0]:.1f}" for name in others)
    return found[best][0], f"{best} {found[best][1]}; {rest}"


def _gain_at_any_speed(split: str, pairs: list[tuple[Recording, Artifact]]) -> Figure:
    """At any one slowdown the gain is largely luck: which combos just fit, and which identities happen to last."""
    gains = []
    for factor in _STEADY_SLOWDOWNS:
        trials = [Trial(recording, artifact, slowdown=Slowdown((factor,))) for recording, artifact in pairs]
        gains.append(statistics.fmean(t.score().hota - t.score(pinned=t.best_fixed()).hota for t in trials))
    detail = f"{min(gains):+.1f} to {max(gains):+.1f}; {sum(gain < -1 for gain in gains)} more than 1 below"
    name = f"{split}, {len(gains)} slowdowns from 1 to 40: mean gain over the best fixed combo"
    return Figure(name, statistics.fmean(gains), detail=detail)


def _score(pairs: list[tuple[Recording, Artifact]], *factors: float) -> Scores:
    return [score_everything(Trial(recording, artifact, slowdown=Slowdown(factors))) for recording, artifact in pairs]


def _mean(scores: Scores, policy: str) -> float:
    return statistics.fmean(one[policy].hota for one in scores)


def _rivals(scores: Scores) -> str:
    rivals = (f"{name} {_mean(scores, name):.1f}" for name in ("best fixed", "nearest", "euclidean", "hindsight"))
    cpu = (f"{statistics.fmean(one[name].cpu_share for one in scores):.0%}" for name in ("default", "best fixed"))
    return f"{', '.join(rivals)}; CPU {' against '.join(cpu)}"


def _gain(name: str, scores: Scores, at_least: float | None = None) -> Figure:
    gains = [one["default"].hota - one["best fixed"].hota for one in scores]
    by_sequence = ", ".join(f"{n} {gain:+.1f}" for n, gain in zip(reference.FULL_SEQUENCES, gains, strict=True))
    return Figure(name, statistics.fmean(gains), at_least=at_least, detail=by_sequence)


def _unadjusted(artifact: Artifact) -> Artifact:
    none = Array.of(np.zeros(artifact.table.adjustments.shape))
    return msgspec.structs.replace(artifact, table=msgspec.structs.replace(artifact.table, adjustments=none))
