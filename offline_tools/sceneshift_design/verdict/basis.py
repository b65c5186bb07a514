"""What figures were measured on: which footage, whose labels, what the artifacts knew of it, and which board."""

import re
from collections import abc

from sceneshift.values.words import counted
from sceneshift_design.datasets.sequence import TEACHER_NOTE, Sequence
from sceneshift_design.evaluation.outcome import Outcome, distinct
from sceneshift_design.evaluation.splits import BOTH_HALVES, UNTRAINED
from sceneshift_design.verdict.sentences import Board, capitalised, listed
from sceneshift_design.verdict.standing import Standing

_SPLITS = {
    BOTH_HALVES: "Each half of the footage was scored with a stand-in for {}, designed on the other half alone.",
    "halves": "{} was designed on the first half of each sequence, and scored on the second.",
    "leave-one-out": "For each sequence, {} was designed on the other sequences alone.",
    UNTRAINED: (
        "The specialists of {}, its detectors for this footage, were not trained on the scored frames, but those "
        "frames set their thresholds and decided which were kept, so expect a little less in use."
    ),
}


def board_of(outcome: Outcome) -> Board:
    profile = outcome.profile
    slowed = f" at slowdown {outcome.slowdown}" * (outcome.slowdown.factors != (1,))
    cores = "one core" if profile.threads == 1 else f"{profile.threads} cores"
    return Board(f"a simulated {profile.name}{slowed}", cores, outcome.trials[0].fps)


def measured_on(outcome: Outcome, sides: abc.Sequence[Standing]) -> dict[str, str]:
    """A few sentences under each heading."""
    return {
        "Footage": _footage(outcome),
        "Labels": _labels(distinct(outcome.sequences), sides),
        "Design": " ".join(dict.fromkeys(_exposure(side, outcome.split) for side in sides)),
        "Board": _board(outcome, sides),
        "Decoding": _decoding(outcome),
    }


def in_brief(outcome: Outcome) -> str:
    """For under a table or a plot. It leaves the board to be added."""
    sequences = distinct(outcome.sequences)
    labels = "a model's" if any(sequence.model_labelled for sequence in sequences) else "the supplied"
    names = listed([sequence.footage.name for sequence in sequences])
    if outcome.split == BOTH_HALVES:
        footage = f"each half of {names}, with a design from the other half"
    elif outcome.split == UNTRAINED:
        footage = f"frames of {names} that helped to tune the artifact"
    elif seen := outcome.seen_in_design:
        some = "which" if len(seen) == len(sequences) else "some of which"
        footage = f"{names}, {some} the artifact was designed on"
    else:
        footage = f"frames of {names} that the design did not use"
    return f"Measured on {footage}, against {labels} labels"


def _footage(outcome: Outcome) -> str:
    recordings = [trial.recording for trial in outcome.trials]
    names = listed([sequence.footage.name for sequence in distinct(outcome.sequences)])
    frames, seconds = sum(r.length for r in recordings), sum(r.length / r.fps for r in recordings if not r.stills)
    people = sum(int(recording.labels.scored.sum()) for recording in recordings) / frames
    length = f" ({seconds:,.0f} s of video)" if seconds >= 1 else ""
    text = f"{names}: {counted(frames, 'frame')}{length}, with {people:.1f} people in an average one."
    if len(recordings) > 1:
        text += f" Scores are the mean over {len(recordings)} clips, each counting alike."
    return text


def _labels(sequences: list[Sequence], sides: abc.Sequence[Standing]) -> str:
    by_model = [sequence for sequence in sequences if sequence.model_labelled]
    if not by_model:
        return "Those supplied with the footage. Nothing marks them as a model's, so they are taken for the truth."
    which = "" if len(by_model) == len(sequences) else f" for {listed([each.footage.name for each in by_model])}"
    teachers = sorted({_teacher(sequence) for sequence in by_model})
    text = (
        f"Model-labelled by {listed(teachers)}{which}, so the scores are agreement with that model, and not with a "
        "person."
    )
    if pupils := [side.name for side in sides if side.has_specialists and side.taught_by_model]:
        text += f" That flatters {listed(pupils)}, whose specialists learnt from such labels."
    detectors = {teacher.partition("@")[0] for teacher in teachers}
    if kin := [side.name for side in sides if detectors.intersection(side.families)]:
        text += f" The same detector is part of {listed(list(dict.fromkeys(kin)))}, where it agrees with itself."
    return text


def _teacher(sequence: Sequence) -> str:
    note = (sequence.path / TEACHER_NOTE).read_text("utf-8", errors="replace")
    return found[1] if (found := re.search(r"Model-labelled by (.+?)\. ", note)) else "a detector"


def _exposure(side: Standing, split: str | None) -> str:
    if side.kept_out and split:
        text = _SPLITS[split].format(side.name)
    elif side.designed_on:
        trained = ", and its specialists trained on it" * side.has_specialists
        text = f"{side.name} was designed on {listed(side.designed_on)}{trained}, which flatters it."
    elif side.namesakes:
        text = (
            f"{side.name} was designed on other files that are also called {listed(side.namesakes)}; if they hold the "
            "same recording, that flatters it."
        )
    elif side.file:
        text = f"{side.name} was not designed on these files, unless they are cut or re-encoded from its own footage."
    else:
        text = f"{side.name} was not designed on these files."
    return capitalised(text, side)


def _board(outcome: Outcome, sides: abc.Sequence[Standing]) -> str:
    profile, trial = outcome.profile, outcome.trials[0]
    timings = "estimated timings, which nobody measured on that board" if profile.estimated else "its profile's timings"
    slowed = f", each multiplied by {outcome.slowdown}" * (outcome.slowdown.factors != (1,))
    text = f"Simulated: {profile.name}, from {timings}{slowed}."
    if scaled := [side.name for side in sides if side.scaled_timings]:
        text += (
            f" The profile lacks some detectors of {listed(scaled)}, so their speed is scaled from this workstation's."
        )
    text += f' It is asked for a budget of {trial.fps:g} frames a second, at the effort "{trial.effort}".'
    slowest = min((t.recording.fps for t in outcome.trials if not t.recording.stills), default=trial.fps)
    return text + f" Footage with only {slowest:g} frames a second caps that." * (slowest < trial.fps)


def _decoding(outcome: Outcome) -> str:
    text = f"The CPU figure is a share of {board_of(outcome).cores}. Decoding the video comes on top"
    megapixels = max(t.recording.size[0] * t.recording.size[1] * t.recording.fps / 1e6 for t in outcome.trials)
    cores = (outcome.profile.decoding or 0) * megapixels * outcome.slowdown.worst
    if cores > 1:
        return f"{text}, and is more than this board can do: set the camera to a smaller picture or a lower rate."
    return f"{text}, on a thread of its own."
