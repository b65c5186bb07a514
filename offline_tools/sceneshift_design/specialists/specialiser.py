"""`compile --specialise`: groups the footage, trains a specialist for each group, and keeps those that win."""

import importlib.util
import logging
from collections import abc
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from sceneshift.artifact.content import Artifact, Specialist
from sceneshift.artifact.envelope import ROOM_FOR_WEIGHTS
from sceneshift.detectors.kinds import bundled_families
from sceneshift.errors import BadInput
from sceneshift.values.family import Family
from sceneshift_design.datasets.sequence import Sequence
from sceneshift_design.design.compiler import Compiler
from sceneshift_design.design.design import Options, design_in_groups, in_design_order
from sceneshift_design.design.pruning import pruned
from sceneshift_design.profiles import completed
from sceneshift_design.specialists.fine_tuning import FineTuning, fine_tune
from sceneshift_design.specialists.groups import Group, find_groups, group_numbers, part_of
from sceneshift_design.specialists.measuring import measure, with_specialist
from sceneshift_design.specialists.planning import (
    STREET_BASE,
    choose_bases,
    input_sizes,
    is_learnable,
    plan_fine_tuning,
)
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.sweep import sweep
from sceneshift_design.sweep.workers import run_jobs, worker_count

log = logging.getLogger(__name__)

MOST_SPECIALISTS = 8
_PREFIX = "specialist-"


@dataclass(frozen=True)
class Specialised:
    artifact: Artifact | None  # None if no specialist won
    notes: list[str]
    held_out: list[tuple[Sequence, int, int]]  # with the frames before and the last; no specialist has learnt these


class Specialiser:
    def __init__(self, compiler: Compiler, minutes: float, scheduler: str | None = None) -> None:
        """Refuses what cannot work, before any footage is read."""
        if not (scheduler or importlib.util.find_spec("torch")):
            raise BadInput('--specialise needs PyTorch; install the train extra: pip install ".[train]"')
        if taken := [family.name for family in compiler.families if family.name.startswith(_PREFIX)]:
            raise BadInput(f"{taken[0]}: names that begin with {_PREFIX} are kept for --specialise; rename it")
        self._compiler, self._minutes, self._scheduler = compiler, minutes, scheduler
        self._room = ROOM_FOR_WEIGHTS - sum(len(family.weights) for family in compiler.families)
        self._most = min(self._room // len(bundled_families()[STREET_BASE].weights), MOST_SPECIALISTS)
        if self._most < 1:
            raise BadInput("the detectors leave the artifact no room for a specialist; name fewer in --detectors")

    def __call__(
        self, sequences: abc.Sequence[Sequence], swept: abc.Sequence[Recording], options: Options
    ) -> Specialised:
        recordings, compiler = in_design_order(swept), self._compiler
        sequences = [sequences[swept.index(recording)] for recording in recordings]
        groups = find_groups(recordings, min(self._most, options.scenarios))
        numbers = group_numbers(groups, recordings)
        general, assignments = design_in_groups(recordings, compiler.families, compiler.profile, options, numbers)
        artifact = general = pruned(general, compiler.keep)
        learnable = {number: group for number, group in enumerate(groups) if is_learnable(group, recordings)}
        notes = [
            f"no specialist for {_title(group, recordings)}: it has too few people to both train and measure one"
            for number, group in enumerate(groups)
            if number not in learnable
        ]
        for number, family in self.train(learnable, sequences, recordings, options.fps).items():
            group, title = groups[number], _title(groups[number], recordings)
            held_out = self._with_detections(family, group, sequences, recordings)
            measured = measure(family, held_out, general, completed(artifact.profile, [family]))
            labels = "model labels" if any(part.model_labelled for part in held_out) else "the labels"
            evidence = f"{measured}, on {sum(map(len, group.held_out))} held-out frames, against {labels}"
            if not measured.wins:
                notes.append(f"no specialist for {title}, since it gained nothing: {evidence}")
                continue
            scenarios = np.unique(np.concatenate(assignments)[np.concatenate(numbers) == number]).tolist()
            specialist = Specialist(family=family.name, scenarios=tuple(scenarios), reach=group.reach)
            artifact = with_specialist(artifact, measured, specialist)
            notes.append(f"a specialist for {title}: {evidence}")
        spans = [(sequences[span.recording], span.start, span.stop) for group in groups for span in group.held_out]
        return Specialised(artifact if artifact.specialists else None, notes, spans)

    def train(
        self, groups: dict[int, Group], sequences: list[Sequence], recordings: list[Recording], fps: float
    ) -> dict[int, Family]:
        """Groups train side by side as far as there are workers, and the turns share the minutes."""
        if not groups:
            return {}
        workers, bases = worker_count(self._scheduler), choose_bases(groups, recordings, self._room)
        profile = completed(self._compiler.profile, list(bases.values()))
        seconds = 60 * self._minutes / -(-len(groups) // workers)
        cores = 1 if self._scheduler else max(workers // len(groups), 1)
        jobs: dict[int, FineTuning] = {}
        for number, group in groups.items():
            name = f"{_PREFIX}{number + 1}"
            sizes = input_sizes(bases[number], group, recordings, profile, fps)
            bases[number] = msgspec.structs.replace(bases[number], sizes=sizes)
            jobs[number] = plan_fine_tuning(name, bases[number], group.training, sequences, seconds, cores)
            done = (
                "trained already" if cache.is_cached(jobs[number].key) else f"training for {seconds / 60:.3g} minutes"
            )
            log.info("%s, for %s: %s", name, _title(group, recordings), done)
        waiting = [job for job in jobs.values() if not cache.is_cached(job.key)]
        for job, model in run_jobs(fine_tune, waiting, self._scheduler):
            cache.store(job.key, {"model": np.frombuffer(model, np.uint8)})
            log.info("%s is trained", job.name)
        return {
            number: msgspec.structs.replace(
                bases[number], name=job.name, weights=cache.load(job.key)["model"].tobytes()
            )
            for number, job in jobs.items()
        }

    def _with_detections(
        self, family: Family, group: Group, sequences: list[Sequence], recordings: list[Recording]
    ) -> list[Recording]:
        """The group's held-out parts, with the specialist's detections beside the general ones."""
        indices, both = sorted({span.recording for span in group.held_out}), list(recordings)
        for index, own in zip(indices, sweep([sequences[i] for i in indices], [family], self._scheduler), strict=True):
            both[index] = replace(own, detections={**recordings[index].detections, **own.detections})
        return [part_of(both, span) for span in group.held_out]


def _title(group: Group, recordings: list[Recording]) -> str:
    first, more = group.shots[0], len(group.shots) - 1
    start = f" from frame {first.start + 1}" if first.start else ""
    return f"{recordings[first.recording].name}{start}" + (f" and {more} more like it" if more else "")
