"""Start a larger shape from a trained smaller one, so that it begins by computing the same thing."""

from dataclasses import astuple

import numpy as np

from sceneshift.errors import BadInput
from sceneshift_design.training.weights import Weights


def grow(trained: Weights, fresh: Weights) -> Weights:
    """Set `trained` into the first channels of `fresh`. Nothing old reads a new channel or block until it learns to."""
    if (np.hstack(astuple(fresh.shape)) < np.hstack(astuple(trained.shape))).any():
        raise BadInput("--shape is smaller than the network given with --from; a network can only grow")
    arrays = {}
    for name, initial in fresh.arrays.items():
        array, old = initial.copy(), trained.arrays.get(name)
        if old is not None:
            if array.ndim == 4:
                # Steps have one size for a whole kernel, so new filters must be as large as the old to learn alike.
                array *= old.std() / array.std()
            array[: len(old)] = 0
            array[tuple(slice(length) for length in old.shape)] = old
        elif name.endswith("body.2.1.weight"):
            array[:] = 0
        arrays[name] = array
    return Weights(fresh.shape, arrays)
