"""Ways to keep the footage that is scored out of the design."""

from collections.abc import Callable, Iterator, Sequence

from sceneshift.artifact.content import Artifact
from sceneshift.errors import BadInput
from sceneshift_design.sweep.recording import Recording

Designer = Callable[[Sequence[Recording]], Artifact]

BOTH_HALVES = "halves, each way"
UNTRAINED = "stretches that no specialist was trained on"


def leave_one_out(recordings: Sequence[Recording], designer: Designer) -> Iterator[tuple[Recording, Artifact]]:
    """Scenes that the artifact has never seen."""
    for held_out in recordings:
        if not (others := [recording for recording in recordings if recording.digest != held_out.digest]):
            raise BadInput("leaving each sequence out takes two different ones; for one, use --split halves")
        yield held_out, designer(others)


def halves(recordings: Sequence[Recording], designer: Designer) -> Iterator[tuple[Recording, Artifact]]:
    """Designed on all first halves and run on each second half, as on a user's own camera."""
    if short := [recording.name for recording in recordings if recording.length < 2]:
        raise BadInput(f"{short[0]} has a single frame, so cannot be halved")
    artifact = designer([recording.part(0, recording.length // 2) for recording in recordings])
    for recording in recordings:
        yield recording.part(recording.length // 2, recording.length), artifact
