"""What each effort saves and loses in simulated replays, on footage that the artifact was not designed on."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import reference
from benchmarks.figures import Figure
from sceneshift.artifact.content import Artifact
from sceneshift.selection.effort import Effort
from sceneshift_design.evaluation.policies import Trial, summarise
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.sweep.recording import Recording

_SLOWDOWNS = (1, 2, 4, 10)
_SAVING: tuple[Effort, ...] = ("balanced", "thrifty")


def run(shared: Path) -> Iterator[Figure]:
    return compare_efforts(reference.designs(shared))


def compare_efforts(pairs: list[tuple[Recording, Artifact]]) -> Iterator[Figure]:
    for factor in _SLOWDOWNS:
        best = _summary(pairs, factor, "best")
        yield Figure(f"slowdown {factor}, best: HOTA", best["hota"], detail=_use(best))
        for effort in _SAVING:
            found, title = _summary(pairs, factor, effort), f"slowdown {factor}, {effort}"
            # On a slower device `best` is itself held to a cheap combo, and there is less to save.
            targeted = effort == "balanced" and factor == 1
            yield Figure(
                f"{title}: HOTA below best", best["hota"] - found["hota"], at_most=1.5 if effort == "balanced" else None
            )
            share = found["cpu_share"] / best["cpu_share"]
            yield Figure(
                f"{title}: share of best's CPU", share, at_most=1 / 3 if targeted else None, detail=_use(found)
            )


def _summary(pairs: list[tuple[Recording, Artifact]], factor: float, effort: Effort) -> dict[str, float]:
    return summarise([Trial(*pair, slowdown=Slowdown((factor,)), effort=effort).score() for pair in pairs])


def _use(summary: dict[str, float]) -> str:
    budget = "" if summary["holds_budget"] else ", BELOW BUDGET"
    return f"{summary['cpu_share']:.0%} of a core at {summary['fps']:.1f} fps{budget}"
