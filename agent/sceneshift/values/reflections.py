"""Where somebody's reflection in a floor would be boxed."""

import numpy as np

from sceneshift.values import Flags, Floats

_IN_LINE = 0.12  # of a person's height
_JOINED = 0.25


def hanging(mirrored: Floats, people: Floats) -> tuple[Flags, Flags]:
    """For each pair: whether the first box fits the reflection of the second, and whether it fits both together.

    Boxes are (4, n): centre x, centre y, width and height.
    """
    x, y, _, height = mirrored[:, :, None]
    below = (y - height / 2 - people[1]) / people[3]  # how far the box begins below their centre
    in_line, ratio = np.abs(x - people[0]) < _IN_LINE * people[3], height / people[3]
    alone = (np.abs(below - 0.5) < _JOINED) & (ratio < 1 + _JOINED)
    with_them = (np.abs(below + 0.5) < _JOINED) & (np.abs(ratio - 1.85) < 0.4)
    return in_line & alone, in_line & with_them
