"""Builds the pipeline that an artifact, the settings and a source call for."""

from sceneshift.artifact.content import Artifact
from sceneshift.capture.source import Framing
from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.pipeline.steps import warm_up
from sceneshift.scene.analyser import SceneMatcher
from sceneshift.selection.selector import Requirements, Selector
from sceneshift.selection.settings import SelectionSettings
from sceneshift.tracking.tracker import Tracker
from sceneshift.values.clock import Clock, LiveClock, VirtualClock
from sceneshift.values.jobs import JobRunner


def build_pipeline(
    artifact: Artifact,
    settings: SelectionSettings,
    source: Framing,
    runner: JobRunner,
    *,
    tracker: Tracker | None = None,
    may_skip: bool = True,
    matcher: SceneMatcher | None = None,
    clock: Clock | None = None,
) -> Pipeline:
    """Warmed up and ready for a frame. Pass a running pipeline's tracker to keep its tracks and ids.

    Cameras with one artifact can share its `matcher`. A simulated device brings its own `clock`.
    """
    budget = settings.fps or artifact.fps
    needs = Requirements(
        budget, source.fps, settings.policy, settings.combo, source.live, effort=settings.effort, may_skip=may_skip
    )
    pipeline = Pipeline(
        Selector(artifact, needs),
        matcher or SceneMatcher(artifact.scene),
        # Stored latencies make a file's result the same on every run and every machine.
        clock or (LiveClock() if source.live else VirtualClock(artifact.profile)),
        tracker=tracker,
        may_idle=settings.idle,
    )
    warm_up(pipeline, runner, source.size)
    return pipeline
