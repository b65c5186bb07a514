"""Recordings and a platform's profile in, an artifact out. The same input gives the same bytes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from sceneshift.artifact.content import Artifact, Footage, Provenance
from sceneshift.errors import BadInput
from sceneshift.release import RELEASE
from sceneshift.values import Ints
from sceneshift.values.family import Combo, Family
from sceneshift.values.profile import Profile
from sceneshift_design.design.scenarios import cluster
from sceneshift_design.design.table import LATENCIES, fill_table
from sceneshift_design.design.thresholds import Rule, choose_threshold
from sceneshift_design.detectors import check_finds_people
from sceneshift_design.sweep.recording import Recording

_STILLS_WINDOW = 10  # as the paper has for INRIA


@dataclass(frozen=True)
class Options:
    fps: float = 10.0
    scenarios: int = 15
    rank: int = 10
    window: int = 30
    thresholds: Rule = "accuracy"
    least_threshold: float = 0.0
    latencies: tuple[float, ...] = LATENCIES  # at which the table is filled, beside the platform's own
    colour: bool = False  # the scene features whose distances mean the same in every design, as a fallback needs


def in_design_order(recordings: Iterable[Recording]) -> list[Recording]:
    """By content, so that the order in which they were named does not reach the artifact's bytes."""
    return sorted(recordings, key=lambda recording: (recording.digest, recording.labels.digest))


def design(recordings: Sequence[Recording], families: Sequence[Family], profile: Profile, options: Options) -> Artifact:
    ordered = in_design_order(recordings)
    one_group = [np.zeros(recording.length, np.int64) for recording in ordered] if options.colour else None
    return design_in_groups(ordered, families, profile, options, one_group)[0]


def design_in_groups(
    recordings: Sequence[Recording],
    families: Sequence[Family],
    profile: Profile,
    options: Options,
    groups: Sequence[Ints] | None,
) -> tuple[Artifact, list[Ints]]:
    """`groups` is as `cluster` takes it. Also gives the scenario of each recording's frames."""
    if not any(recording.labels.scored.any() for recording in recordings):
        raise BadInput("the labels hold no pedestrians, so there is nothing to design for")
    check_finds_people(recordings, families)
    combos = tuple(
        Combo(name=name, family=family.name, size=size, threshold=max(fitted, options.least_threshold))
        for family in families
        # Footage in which a detector is nearly blind would drag its threshold down for the views where it is used.
        for suited in [[each for each in recordings if each.door_view == family.takes_history] or recordings]
        for size in family.sizes
        for name in [family.combo_name(size)]
        for fitted in [choose_threshold(suited, name, options.thresholds)]
    )
    window = _STILLS_WINDOW if all(recording.stills for recording in recordings) else options.window
    # Threads sum in varying order, which would change the last bits.
    with threadpool_limits(1):
        clustering = cluster(recordings, options.scenarios, options.rank, window, groups)
    notes = []
    if (found := len(clustering.model.scenarios)) < options.scenarios:
        notes.append(f"the footage has too few distinct windows for {options.scenarios} scenarios, so it gives {found}")
    footage = tuple(
        Footage(name=r.name, digest=r.digest, frames=r.length, model_labelled=r.model_labelled) for r in recordings
    )
    artifact = Artifact(
        fps=float(options.fps),
        profile=profile,
        scene=clustering.model,
        families=tuple(families),
        combos=combos,
        table=fill_table(recordings, clustering.assignments, combos, profile, options.latencies),
        provenance=Provenance(release=RELEASE, footage=footage, notes=tuple(notes)),
    )
    return artifact, clustering.assignments
