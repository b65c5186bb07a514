"""Which of a data set's classes are people."""

from collections.abc import Mapping
from pathlib import Path

from sceneshift.errors import BadInput

_PEOPLE = ("person", "persons", "people", "pedestrian", "pedestrians", "human")
DISTRACTORS = ("person on vehicle", "static person", "distractor", "reflection")


def people_among(names: Mapping[int, str], source: Path) -> set[int]:
    """A lone class is taken for people, whatever its name or language."""
    people = {number for number, name in names.items() if name.strip().lower() in _PEOPLE or len(names) == 1}
    if not people:
        some = ", ".join(list(names.values())[:8])
        raise BadInput(f"{source}: no class is called person or pedestrian (there are: {some}); rename the one that is")
    return people
