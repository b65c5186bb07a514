"""All that a report shows."""

from collections import abc
from dataclasses import dataclass

from sceneshift.artifact.content import Artifact
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.platforms.choice import Choice
from sceneshift_design.report.boards import BoardRow, chosen_among, replayed
from sceneshift_design.report.portraits import Portrait, portraits
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.verdict.verdict import Verdict


@dataclass(frozen=True)
class Findings:
    artifact: Artifact
    portraits: list[Portrait]  # one for each scenario
    outcome: Outcome
    verdict: Verdict
    boards: list[BoardRow]
    choice: Choice | None = None

    @staticmethod
    def of(
        artifact: Artifact,
        sequences: abc.Sequence[Sequence],
        recordings: abc.Sequence[Recording],
        outcome: Outcome,
        verdict: Verdict,
        choice: Choice | None = None,
    ) -> "Findings":
        """With a choice among boards, the outcome is on one of them."""
        boards = chosen_among(choice) if choice else replayed(outcome)
        return Findings(artifact, portraits(artifact.scene, sequences, recordings), outcome, verdict, boards, choice)
