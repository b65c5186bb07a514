"""How one artifact did as a device runs it, and what it knew of the footage beforehand."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.evaluation.hota import Tally
from sceneshift_design.evaluation.outcome import Outcome, designed_on
from sceneshift_design.evaluation.policies import Trial, summarise
from sceneshift_design.profiles import completed
from sceneshift_design.sweep.on_demand import on_demand

BUNDLED = "the bundled artifact"


@dataclass(frozen=True)
class Standing:
    name: str  # as it reads within a sentence
    summary: dict[str, float]  # as `summarise` gives it
    file: Path | None = None  # None for the bundled one, and for a design that has not been written
    too_slow: bool = False
    slowest_fps: float = 0.0  # on the footage where it is too slow
    kept_out: bool = False  # the outcome's split applies to it
    designed_on: list[str] = field(default_factory=list)
    namesakes: list[str] = field(default_factory=list)  # sequences named like its design footage, in other files
    has_specialists: bool = False
    taught_by_model: bool = False
    families: list[str] = field(default_factory=list)
    scaled_timings: bool = False  # the profile lacks some of its combos
    tallies: list[Tally] = field(default_factory=list)

    @property
    def unwritten(self) -> bool:
        return self.file is None and self.name != BUNDLED

    @staticmethod
    def of(name: str, file: Path | None, outcome: Outcome) -> "Standing":
        return _standing(name, file, outcome.trials[0].artifact, outcome.trials, outcome, kept_out=bool(outcome.split))

    @staticmethod
    def of_bundled(outcome: Outcome) -> "Standing":
        """On the same frames and under the same conditions."""
        bundled = load_artifact(bundled_artifact()).artifact
        trials = (_on_demand(*each, bundled) for each in zip(outcome.sequences, outcome.trials, strict=True))
        return _standing(BUNDLED, None, bundled, trials, outcome, kept_out=False)


def _on_demand(sequence: Sequence, trial: Trial, artifact: Artifact) -> Trial:
    """It holds detectors and a decoder, so make one at a time."""
    recording = on_demand(sequence.footage, trial.recording, trial.artifact.families, artifact.families)
    return trial.changed(recording=recording, artifact=artifact, profile=completed(trial.profile, artifact.families))


def _standing(
    name: str, file: Path | None, artifact: Artifact, trials: Iterable[Trial], outcome: Outcome, *, kept_out: bool
) -> Standing:
    bar = tqdm(trials, "comparing", len(outcome.trials), delay=1, disable=None, leave=False)
    runs, known = [trial.as_shipped for trial in bar], artifact.provenance.footage
    profile = completed(outcome.profile, artifact.families)
    seen = [] if kept_out else designed_on(artifact, outcome.sequences)
    names = {sequence.footage.name for sequence in outcome.sequences} & {each.name for each in known}
    return Standing(
        name=name,
        summary=summarise([run.score for run in runs]),
        file=file,
        too_slow=any(run.too_slow for run in runs),
        slowest_fps=min((run.score.fps for run in runs if run.too_slow), default=0.0),
        kept_out=kept_out,
        designed_on=seen,
        namesakes=[] if kept_out else sorted(names - set(seen)),
        has_specialists=bool(artifact.specialists),
        taught_by_model=any(each.model_labelled for each in known),
        families=[family.name for family in artifact.families],
        scaled_timings=any(combo.name in profile.inferred for combo in artifact.combos),
        tallies=[run.frames for run in runs],
    )
