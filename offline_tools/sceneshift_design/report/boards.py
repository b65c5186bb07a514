"""The rows of the report's table of boards."""

import math
from dataclasses import dataclass

from sceneshift.values.profile import Profile
from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.evaluation.policies import summarise
from sceneshift_design.platforms.choice import Choice
from sceneshift_design.profiles import choose_profile, shipped_profiles


@dataclass(frozen=True)
class BoardRow:
    profile: Profile
    hota: float
    fps: float
    shortfall: str  # empty if it meets every constraint
    cpu_share: float | None = None  # as the verdict means it
    watts: float | None = None
    cameras: int | None = None


def replayed(outcome: Outcome) -> list[BoardRow]:
    """The same trials on each estimated board. The row of the outcome's own board has the verdict's figures."""
    families = [
        f for artifact in {id(t.artifact): t.artifact for t in outcome.trials}.values() for f in artifact.families
    ]
    others = [choose_profile(name, families) for name in shipped_profiles() if name != outcome.profile.name]
    boards = []
    for trials in (outcome.trials, *([trial.changed(profile=other) for trial in outcome.trials] for other in others)):
        runs = [trial.as_shipped for trial in trials]
        summary, shortfall = summarise([run.score for run in runs]), "the budget" * any(run.too_slow for run in runs)
        boards.append(BoardRow(trials[0].profile, summary["hota"], summary["fps"], shortfall, summary["cpu_share"]))
    return sorted(boards, key=lambda board: math.inf if board.profile.cost is None else board.profile.cost)


def chosen_among(choice: Choice) -> list[BoardRow]:
    """A prediction's share of CPU is of the whole board, with decoding. Its watts say the same, so it is left out."""
    return [
        BoardRow(b.profile, b.hota, b.fps, "; ".join(map(str, choice.violations(b))), watts=b.watts, cameras=b.carries)
        for b in choice.by_cost
    ]
