"""The default effort keeps the empty, still parts of a frame from the detector, and loses nobody by it."""

import numpy as np
import pytest

from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.capture.source import FixedFraming
from sceneshift.pipeline.assembly import build_pipeline
from sceneshift.pipeline.steps import follow_up
from sceneshift.runner.runner import Runner
from sceneshift.selection.active_area import ActiveArea
from sceneshift.selection.settings import SelectionSettings
from sceneshift.selection.view import Movement
from sceneshift.values import Frame
from sceneshift.values.boxes import boxes_of, ious
from tests.support.scenes import Walker, from_above, picture

SIZE, FPS = (640, 360), 10
WALKER, STANDER = Walker(60, 150, 110, 30), Walker(520, 330, 110, 0, (140, 80, 30))


def play(picture_at, seconds, **settings):
    """Each frame's result, and whether the detector left out a part of it."""
    artifact, runner, size = load_artifact(bundled_artifact()).artifact, Runner(), picture_at(0).shape[1::-1]
    pipeline = build_pipeline(artifact, SelectionSettings(**settings), FixedFraming(size, FPS), runner)
    for index in range(seconds * FPS):
        job = pipeline.plan(Frame(index + 1, time := index / FPS, time, size, picture_at(time)))
        done = job and runner.run(job)
        yield pipeline.absorb(done), bool(done and done.detections.partial)
        follow_up(pipeline, runner)


def ids_of(walker, result):
    overlaps = ious(np.array([walker.box(result.frame.captured)]), boxes_of(result.tracks))[0]
    return [track.id for track, overlap in zip(result.tracks, overlaps, strict=True) if overlap > 0.5]


def test_most_frames_are_cut_and_both_a_walker_and_somebody_who_stands_keep_their_tracks():
    results, partial = zip(*play(lambda time: picture(time, [WALKER, STANDER], SIZE), 6), strict=True)
    assert np.mean(partial[2 * FPS :]) > 0.7
    assert np.diff(np.flatnonzero(np.logical_not(partial))).max() <= FPS
    for person in (WALKER, STANDER):
        assert [ids_of(person, result) for result in results[1:]] == [ids_of(person, results[1])] * (6 * FPS - 1)
        assert ids_of(person, results[1])


def test_a_newcomer_far_from_everybody_is_tracked_at_once():
    newcomer = Walker(600, 330, 110, -30)
    played = list(play(lambda time: picture(time, [WALKER, newcomer][: 1 + (time > 3.05)], SIZE), 4))
    result, partial = played[31]
    assert partial
    assert ids_of(newcomer, result)


@pytest.mark.parametrize("settings", [{"effort": "best"}, {"combo": "stride-m@416"}])
def test_the_best_effort_and_a_pinned_combo_get_whole_frames(settings):
    assert not any(partial for _, partial in play(lambda time: picture(time, [WALKER], SIZE), 3, **settings))


def test_at_a_door_frames_are_whole_while_somebody_stands():
    played = list(play(lambda time: from_above(min(time, 5.0)), 8))
    assert any(partial for _, partial in played[3 * FPS : 5 * FPS])
    assert all(result.tracks and not partial for result, partial in played[6 * FPS :])


def test_somebody_faint_and_still_stays_sighted_while_they_are_left_out():
    area, still = ActiveArea(), Movement(*[np.zeros((64, 128), np.uint8)] * 2, SIZE)
    faint, nobody = np.array([STANDER.box(0)]), np.empty((0, 4))
    area.add(0.0, nobody, faint, still, whole=True)
    assert not area.wanted(still).any()
    assert np.array_equal(area.add(0.5, nobody, nobody, still, whole=False), faint)
    assert not len(area.add(1.0, nobody, nobody, still, whole=True))
