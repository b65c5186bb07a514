"""Real AdaBoost over byte features. A tree sees a weighted draw of the windows and a random few of the features."""

import numpy as np
from numpy.typing import NDArray

from sceneshift.detectors.channels.forest import Trees
from sceneshift.values import Image, Ints

_WINDOWS_DRAWN = 3000
_FEATURES_DRAWN = 128
_DROPPED_BITS = 2
_BINS = 256 >> _DROPPED_BITS
_LEARNING_RATE = 0.3
_VOTE_UNIT = 1 / 200  # of log odds, halved


def boost(people: Image, others: Image, count: int, depth: int, random: np.random.Generator) -> Trees:
    """`people` and `others` are (windows, features)."""
    values = np.ascontiguousarray(np.vstack([people, others]).T)
    is_person = np.arange(values.shape[1]) < len(people)
    sign = np.where(is_person, 1.0, -1.0)
    weights = np.where(is_person, 0.5 / len(people), 0.5 / len(others))
    nodes = 2**depth - 1
    trees = Trees(
        np.zeros((count, nodes), np.int64), np.zeros((count, nodes), np.uint8), np.zeros((count, nodes + 1), np.int8)
    )
    for tree in range(count):
        drawn = np.cumsum(weights).searchsorted((np.arange(_WINDOWS_DRAWN) + random.random()) / (_WINDOWS_DRAWN + 1))
        features = random.choice(len(values), _FEATURES_DRAWN, replace=False)
        chosen, trees.limits[tree] = _splits(values[features].take(drawn, 1), is_person[drawn], depth)
        trees.features[tree] = features[chosen]
        numbered = Trees(
            trees.features[tree, None], trees.limits[tree, None], np.arange(nodes + 1, dtype=np.int8)[None]
        )
        leaf = numbered.votes(values[numbered.features])[0].astype(np.int64)
        against, behind = np.bincount(2 * leaf + is_person, weights, 2 * nodes + 2).reshape(-1, 2).T + 1e-3
        trees.leaves[tree] = np.clip(np.rint(_LEARNING_RATE * 0.5 * np.log(behind / against) / _VOTE_UNIT), -127, 127)
        weights *= np.exp(-_VOTE_UNIT * sign * trees.leaves[tree][leaf])
        weights /= weights.sum()
    return trees


def _splits(values: Image, is_person: NDArray[np.bool_], depth: int) -> tuple[Ints, Ints]:
    """Each node's row of `values` and its limit, found a level at a time from histograms."""
    features, windows = values.shape
    bins = (values >> _DROPPED_BITS) + np.arange(features)[:, None] * _BINS
    node, rows, limits = np.zeros(windows, np.int64), [], []
    for level in range(depth):
        shape = (2**level, 2, features, _BINS)
        counts = np.bincount((bins + (2 * node + is_person) * features * _BINS).ravel(), minlength=np.prod(shape))
        left = counts.reshape(shape).cumsum(3).astype(np.float32) + 1
        right = left[..., -1:] - left + 1
        loss = np.sqrt(left[:, 0] * left[:, 1]) + np.sqrt(right[:, 0] * right[:, 1])
        row, last_bin = np.divmod(loss.reshape(len(loss), -1).argmin(1), _BINS)
        limit = ((last_bin + 1) << _DROPPED_BITS) - 1
        node = 2 * node + (values[row[node], np.arange(windows)] > limit[node])
        rows.append(row)
        limits.append(limit)
    return np.concatenate(rows), np.concatenate(limits)
