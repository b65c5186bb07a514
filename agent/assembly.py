"""Builds the pipeline that a config, an artifact and a source call for."""

from agent.artifact.content import Artifact
from agent.capture.source import Framing
from agent.clock import LiveClock, VirtualClock
from agent.config import Config
from agent.detectors.backend import Backend
from agent.perception import LivePerception
from agent.pipeline import Pipeline
from agent.scene.analyser import SceneMatcher
from agent.selection.selector import Demands, Selector
from agent.tracking.tracker import Tracker


def build_pipeline(
    artifact: Artifact, config: Config, source: Framing, tracker: Tracker | None = None, backend: Backend | None = None
) -> Pipeline:
    """Warmed up and ready for a frame. Pass a running pipeline's tracker to keep its tracks and ids."""
    demands = Demands(config.fps or artifact.fps, source.fps, config.policy, config.combo, drops_frames=source.live)
    pipeline = Pipeline(
        Selector(artifact, demands),
        SceneMatcher(artifact.scene),
        LivePerception(artifact.families, config, backend),
        # Stored latencies make a file's result the same on every run and every machine.
        LiveClock() if source.live else VirtualClock(artifact.profile),
        tracker=tracker,
        may_idle=config.idle,
        masks=[mask.points for mask in config.masks],
    )
    pipeline.warm_up(source.size)
    return pipeline
