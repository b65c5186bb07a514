"""The public messages. `docs/mqtt.md` is their reference."""

from typing import Any

from agent.identity import Identity
from agent.values import Result, Track

SCHEMA = 1
Message = dict[str, Any]


def heading(identity: Identity) -> Message:
    return {"schema": SCHEMA, "device": identity.device, "run": identity.run}


def tracks_message(identity: Identity, result: Result) -> Message:
    frame = result.frame
    return heading(identity) | {
        "frame": frame.number,
        "time": round(frame.stamp, 4),
        "width": frame.size[0],
        "height": frame.size[1],
        "combo": result.combo,
        "scenario": result.scenario,
        "tracks": [_track_fields(track) for track in result.tracks],
    }


def _track_fields(track: Track) -> Message:
    fields = {
        "id": track.id,
        "box": [round(value, 1) for value in track.box],
        "velocity": [round(value, 1) for value in track.velocity],
        "score": round(track.score, 2),
    }
    return fields | {"predicted": True} if track.predicted else fields
