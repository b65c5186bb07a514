"""Rounds of boosting, each on the false windows of the one before, and the calibration of cascade and scores."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneshift.detectors.channels.detector import one_each, search, summed_votes
from sceneshift.detectors.channels.features import CELL, CHANNELS, FILTER_SIDE, FILTERS_EACH, aggregate, separated
from sceneshift.detectors.channels.forest import FILTER_UNIT, Forest, Stage, Trees
from sceneshift.detectors.channels.pyramid import Pyramid, Recipe
from sceneshift.values import Image
from sceneshift.values.family import SCORE_FLOOR
from sceneshift_design.channels.boosting import boost
from sceneshift_design.channels.examples import MOSAIC_SIZE, mosaics, part_windows, people_windows

log = logging.getLogger(__name__)

_HELD_OUT_EVERY = 12
_FALSE_WINDOWS_A_MOSAIC = 30
_MOSAICS_FOR_THE_CASCADE = 12
# Trees summed, and the share of an empty scene's windows that goes on. This sets the detector's speed.
_SURVIVAL = ((16, 0.04), (32, 0.012), (64, 0.004), (128, 0.0015), (384, 0.0005), (1024, 0.0003))
_FALSE_BOXES_AT_THE_FLOOR = 2  # in a mosaic
_SCORE_OF_A_TYPICAL_PERSON = 0.55


@dataclass(frozen=True)
class Plan:
    decorrelated: bool = False  # LDCF
    trees: int = 1024
    depth: int = 3
    copies: int = 12  # of each person
    seed: int = 0


def train(crops: Sequence[Image], scenes: Sequence[Image], plan: Plan) -> Forest:
    """The same pictures and plan give the same forest."""
    random = np.random.default_rng(plan.seed)
    (crops, unseen_crops), (scenes, unseen_scenes) = _held_out(crops), _held_out(scenes)
    recipe = learn_filters(scenes[:: len(scenes) // 100 + 1], random) if plan.decorrelated else Recipe()
    pyramid = Pyramid(recipe, MOSAIC_SIZE[0], MOSAIC_SIZE)
    people = people_windows(crops, plan.copies, recipe, random)
    others = [part_windows(crops, max(plan.copies // 3, 1), recipe, random)]
    others.append(_false_windows(None, pyramid, scenes[::4], 4 * _FALSE_WINDOWS_A_MOSAIC, random))
    for count in (max(plan.trees // share, 1) for share in (32, 8, 2, 1)):
        log.info("boosting %d trees on %d people and %d others", count, len(people), sum(map(len, others)))
        trees = boost(people, np.vstack(others), count, plan.depth, random)
        forest = Forest(recipe, trees, _cascade(trees, pyramid, scenes, random))
        if count < plan.trees:
            others.append(_false_windows(forest, pyramid, scenes, _FALSE_WINDOWS_A_MOSAIC, random))
    return _calibrated(forest, pyramid, people_windows(unseen_crops, 4, recipe, random), unseen_scenes, random)


def learn_filters(scenes: Sequence[Image], random: np.random.Generator) -> Recipe:
    """The leading eigenvectors of each channel's local covariance, scaled so that their responses fill a byte."""
    drawn = []
    for mosaic in mosaics(scenes, random):
        patches = sliding_window_view(separated(aggregate(mosaic, CELL // 2)), (FILTER_SIDE, FILTER_SIDE), (1, 2))
        drawn.append(patches[:, ::7, ::7].reshape(CHANNELS, -1, FILTER_SIDE**2))
    filters, offsets = [], []
    for channel in np.concatenate(drawn, 1):
        variances, vectors = np.linalg.eigh(np.cov(channel.T))
        taps = (vectors * 36 / np.sqrt(np.maximum(variances, 4))).T[::-1][:FILTERS_EACH]
        filters.append(np.rint(taps / FILTER_UNIT) * FILTER_UNIT)
        offsets.append(np.rint(128 - filters[-1] @ channel.mean(0)))
    shape = (CHANNELS, FILTERS_EACH, FILTER_SIDE, FILTER_SIDE)
    return Recipe(np.array(filters, np.float32).reshape(shape), np.array(offsets, np.float32))


def _held_out(pictures: Sequence[Image]) -> tuple[list[Image], list[Image]]:
    return [p for index, p in enumerate(pictures) if index % _HELD_OUT_EVERY], list(pictures[::_HELD_OUT_EVERY])


def _false_windows(
    forest: Forest | None, pyramid: Pyramid, scenes: Sequence[Image], most: int, random: np.random.Generator
) -> Image:
    """(windows, features) drawn from those that the forest likes best, or from all."""
    found = []
    for mosaic in mosaics(scenes, random):
        planes, windows = pyramid.planes(mosaic), pyramid.windows
        if forest:
            windows, margins = search(forest, pyramid, planes)
            windows = windows[np.argsort(-margins, kind="stable")[: 3 * most]]
        found.append(pyramid.cut_out(planes, random.choice(windows, min(most, len(windows)), replace=False)))
    return np.vstack(found)


def _cascade(trees: Trees, pyramid: Pyramid, scenes: Sequence[Image], random: np.random.Generator) -> tuple[Stage, ...]:
    some = [scenes[index] for index in random.permutation(len(scenes))[: 4 * _MOSAICS_FOR_THE_CASCADE]]
    sheets = [pyramid.planes(mosaic) for mosaic in mosaics(some, random)]
    alive = [(pyramid.windows, np.zeros(len(pyramid.windows), np.int64)) for _ in sheets]
    steps = [step for step in _SURVIVAL if step[0] < len(trees)]
    stages: list[Stage] = []
    for stop, share in [*steps, (len(trees), min(0.002, steps[-1][1]) if steps else 0.002)]:
        added = trees[stages[-1].stop if stages else 0 : stop]
        alive = [(w, m + summed_votes(added, pyramid, sheet, w)) for sheet, (w, m) in zip(sheets, alive, strict=True)]
        best = np.sort(np.concatenate([margins for _, margins in alive]))[::-1]
        stages.append(Stage(stop, least := int(best[: int(share * len(sheets) * len(pyramid.windows))][-1])))
        alive = [(windows[margins >= least], margins[margins >= least]) for windows, margins in alive]
    return tuple(stages)


def _calibrated(
    forest: Forest, pyramid: Pyramid, people: Image, scenes: Sequence[Image], random: np.random.Generator
) -> Forest:
    """Gives margins the meaning that the tracker expects of scores, from pictures that boosting never saw."""
    false = [one_each(pyramid, *search(forest, pyramid, pyramid.planes(m)))[1] for m in mosaics(scenes, random)]
    ranked = np.sort(np.concatenate(false))[::-1][: _FALSE_BOXES_AT_THE_FLOOR * len(false)]
    floor = int(ranked[-1]) if len(ranked) else forest.stages[-1].least
    margins = forest.trees.votes(people.T[forest.trees.features]).sum(0, np.int64)
    low, high = (np.log(score / (1 - score)) for score in (SCORE_FLOOR, _SCORE_OF_A_TYPICAL_PERSON))
    spread = max(round((np.median(margins) - floor) / (high - low)), 1)
    even = int(floor - low * spread)
    log.info("%.1f%% of held-out people score above the floor", 100 * np.mean(margins >= floor))
    return replace(forest, stages=(*forest.stages[:-1], Stage(len(forest.trees), floor)), even=even, spread=spread)
