"""One board's accuracy, speed, load and power, from replays at its latencies."""

import bisect
import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from sceneshift.artifact.content import Artifact
from sceneshift.runner.settings import MOST_CAMERAS
from sceneshift.values.profile import Profile
from sceneshift_design.design.validation import Pairs
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.sweep.recording import Recording

_SATURATED = 0.9
_SYSTEM_MB, _AGENT_MB, _CAMERA_MB = 150, 150, 30  # the last for each further camera at 720p


@dataclass(frozen=True)
class Prediction:
    profile: Profile
    hota: float
    fps: float
    fps_short: float  # of the budget, on the footage where it falls furthest short
    cpu_share: float  # of all the board's cores, decoding included
    decoding: float  # the cores that decoding asks for, on the hardest footage
    watts: float | None
    combo: str  # the one it runs most
    carries: int | None = None  # from `most_cameras`, where that was asked


class _Sharing(NamedTuple):
    cores: int
    workers: int
    decoders: float  # the cores that decoding takes
    left: float  # the share of the workers' time that decoding leaves
    slowdown: float


def _sharing(profile: Profile, recording: Recording, cameras: int) -> _Sharing:
    cores = max(profile.cores or profile.threads + 1, profile.threads)
    workers = min(cameras, cores // profile.threads)
    decoders = cameras * min(_decoding_load(profile, recording), 1)
    left = min(max((cores - decoders) / (workers * profile.threads), 0.1), 1)
    slowdown = (profile.soak.slowdown if profile.soak else 1.0) * cameras / workers / left
    return _Sharing(cores, workers, decoders, left, slowdown)


def trial_on(profile: Profile, recording: Recording, artifact: Artifact, fps: float, cameras: int) -> Trial:
    """One of that many cameras, slowed by the others, by decoding and by heat."""
    slowdown = Slowdown((_sharing(profile, recording, cameras).slowdown,))
    return Trial(recording, artifact, profile=profile, slowdown=slowdown, fps=fps)


def predict(profile: Profile, pairs: Pairs, fps: float, cameras: int = 1) -> Prediction:
    """For each of that many cameras, all as busy as the footage and on equal shares, which is the hardest case.

    Replays decode for free, so decoding is counted here, as is the throttling that the profile saw.
    """
    scores, rates, shortfalls, loads = [], [], [], []
    for recording, artifact in pairs:
        cores, workers, decoders, left, slowdown = _sharing(profile, recording, cameras)
        camera = fps if recording.stills else recording.fps
        # One thread decodes each camera, so it may be what sets the pace.
        decoded = camera / max(_decoding_load(profile, recording), 1)
        score = trial_on(profile, recording, artifact, fps, cameras).score()
        fastest = 1 / (slowdown * min(profile.frame_seconds(combo.name) for combo in artifact.combos))
        if decoders > cores:
            decoded *= cores / decoders
        # Below the budget with time to spare is an empty scene, and no fault of the board's.
        strained = score.fps if not score.holds_budget and score.cpu_share > _SATURATED else fastest
        scores.append(score)
        rates.append(min(score.fps, decoded, fastest))
        shortfalls.append(max(min(fps, camera) - min(strained, decoded, fastest), 0))
        loads.append(min((score.cpu_share * left * workers * profile.threads + decoders) / cores, 1))
    load = statistics.fmean(loads)
    return Prediction(
        profile=profile,
        hota=statistics.fmean(score.hota for score in scores),
        fps=statistics.fmean(rates),
        fps_short=max(shortfalls),
        cpu_share=load,
        decoding=max(_decoding_load(profile, recording) for recording, _ in pairs),
        watts=_watts(profile, load),
        combo=statistics.mode(combo for score in scores for combo in score.combo_per_window),
    )


def most_cameras(profile: Profile, pairs: Pairs, fps: float, min_hota: float | None) -> int:
    """That the board carries with every budget held, at that accuracy, and within its memory."""

    def too_many(cameras: int) -> bool:
        board = predict(profile, pairs, fps, cameras)
        return board.fps_short > 0 or board.hota < (min_hota or 0)

    pixels = max(recording.size[0] * recording.size[1] for recording, _ in pairs)
    spare = (profile.memory_mb or math.inf) - _SYSTEM_MB - _AGENT_MB
    fitting = min(1 + max(spare, 0) / (_CAMERA_MB * max(pixels / (1280 * 720), 1)), MOST_CAMERAS)
    return bisect.bisect_left(range(1, int(fitting) + 1), True, key=too_many)


def _decoding_load(profile: Profile, recording: Recording) -> float:
    """In cores. Every frame is decoded, whether or not it is then dropped."""
    return (profile.decoding or 0) * recording.size[0] * recording.size[1] / 1e6 * recording.fps


def _watts(profile: Profile, load: float) -> float | None:
    if profile.watts is None or profile.idle_watts is None:
        return profile.watts
    return profile.idle_watts + load * (profile.watts - profile.idle_watts)
