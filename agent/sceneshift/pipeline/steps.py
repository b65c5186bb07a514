"""Passes jobs between a pipeline and a runner. The service, the Python API and replays all go through these."""

from sceneshift.pipeline.pipeline import Pipeline
from sceneshift.values import Frame, Result, Size
from sceneshift.values.jobs import JobRunner

_WARM_UP_RUNS = 3


def warm_up(pipeline: Pipeline, runner: JobRunner, size: Size) -> None:
    """Times one combo on a blank picture, so that the first choice already fits this device."""
    job = pipeline.warm_up_job(size)
    pipeline.calibrate([runner.run(job) for _ in range(_WARM_UP_RUNS)])


def track_frame(pipeline: Pipeline, runner: JobRunner, frame: Frame) -> Result:
    job = pipeline.plan(frame)
    return pipeline.absorb(runner.run(job) if job else None)


def follow_up(pipeline: Pipeline, runner: JobRunner) -> None:
    """Call once the result of `track_frame` has been published."""
    probe = pipeline.analyse()
    if upcoming := pipeline.review(runner.run(probe) if probe else None):
        runner.load(upcoming)
