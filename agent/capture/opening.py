"""From the SOURCE that a user names to frames."""

from pathlib import Path

from agent.capture.footage import open_footage
from agent.capture.playback import EveryFrame, RealtimePlayback
from agent.capture.source import Source
from agent.config import Config
from agent.errors import BadInput


def open_source(config: Config) -> Source:
    if config.source is None:
        raise BadInput("no source: name a video, a folder of frames or a camera, or set `source` in the config")
    footage = open_footage(Path(config.source))
    return RealtimePlayback(footage) if config.realtime else EveryFrame(footage)
