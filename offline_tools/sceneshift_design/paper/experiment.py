"""Four combos on two platforms, designed on some sequences and tested on another."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneshift.artifact.content import Artifact
from sceneshift.detectors.kinds import bundled_families
from sceneshift.values.family import Family
from sceneshift.values.profile import Profile
from sceneshift_design.design.design import Options, design
from sceneshift_design.evaluation.policies import Score, Trial
from sceneshift_design.sweep.recording import Recording

# Frames a second, from the paper's Table II. Its text has 30 for the last; the table has 10.
RATES = {
    "Platform 1": {"hog@320": 15, "hog@640": 8, "acf@320": 10, "acf@640": 5},
    "Platform 2": {"hog@320": 30, "hog@640": 15, "acf@320": 20, "acf@640": 10},
}

_BUDGET_FPS = 1.0  # the paper rules out no combo
_FREE = 1e-6  # seconds; the paper's rates are all that a frame costs


@dataclass(frozen=True)
class Finding:
    platform: str
    artifact: Artifact
    selected: Score  # by the nearest scenario
    fixed: dict[str, Score]  # by combo

    @property
    def rates(self) -> dict[str, int]:
        return RATES[self.platform]

    @property
    def excess_misses(self) -> list[float]:
        """For each window, how many more people a frame the selected combo missed than the best one."""
        return [
            self.fixed[combo].misses_per_window[window] - min(s.misses_per_window[window] for s in self.fixed.values())
            for window, combo in enumerate(self.selected.combo_per_window)
        ]

    @property
    def best_picks(self) -> int:
        return self.excess_misses.count(0)


def paper_families() -> list[Family]:
    return [bundled_families()[name] for name in ("hog", "acf")]


def run_experiment(training: Sequence[Recording], test: Recording) -> list[Finding]:
    findings = []
    for platform, rates in RATES.items():
        latencies = {combo: 1 / rate - _FREE for combo, rate in rates.items()}
        profile = Profile(
            name=platform, latencies=latencies, tracking=_FREE, thumbnail=_FREE, features=_FREE, matching=_FREE
        )
        artifact = design(
            training, paper_families(), profile, Options(fps=_BUDGET_FPS, scenarios=15, thresholds="fppi")
        )
        trial = Trial(test, artifact)
        fixed = {combo: trial.score(pinned=combo) for combo in rates}
        findings.append(Finding(platform, artifact, trial.score("nearest"), fixed))
    return findings
