"""The tracker's settings. Every lifetime is in seconds, since the detector's rate changes."""

from dataclasses import dataclass, field, replace

from sceneshift.tracking.kalman import Noise


@dataclass(frozen=True)
class Tuning:
    noise: Noise = field(default_factory=Noise)
    highest_thresholds: tuple[float, float] = (1.0, 1.0)  # with only far people in view, and with somebody near
    weak_share: float = 0.4  # of the threshold; weaker detections are ignored
    sure_margin: float = 0.15  # above the threshold; such a detection is published at first sight
    fading_margin: float = 0.06  # below the threshold; a track whose mean score sinks there is withheld
    score_seconds: float = 0.5  # the span of that mean
    # Signs and posts score just above the threshold. What has never moved must do better than that, on average.
    fixture_margin: float = 0.1
    fixture_seconds: float = 1.0
    fixture_reach: float = 0.25  # in heights; a box that has been further from its first has moved
    gate: float = 27.0  # the dearest match to a strong detection
    weak_gate: float = 13.0
    uncertainty_weight: float = 0.8
    appearance_weight: float = 54.0
    backward_weight: float = 0.0  # for a box that lies a whole length behind somebody who walks
    appearance_seconds: float = 1.7  # how fast a remembered appearance follows the person
    weak_noise_power: float = 2.2  # how much less a weak detection's box is trusted
    aspect_pull: float = 0.25  # how far a box's width is drawn to a walking person's, since limbs swing
    braking: float = 0.5  # the rate at which an unseen person is assumed to slow down
    coast_seconds: float = 0.14  # published without a detection, in plain view
    coast_margin: float = -1.0  # nor is a track whose mean score has been less than this above the threshold
    hidden_seconds: float = 1.2  # the same, behind somebody else; and never for longer than it was seen
    hidden_cover: float = 0.5
    memory_seconds: float = 4.0  # its id waits this long for the person to reappear
    # Where people come and go faster than this allows, the longest unseen are forgotten early.
    most_remembered: int = 300  # or, if that is more, `remembered_crowds` times the most lately in view
    remembered_crowds: int = 3
    duplicate_iou: float = 0.45  # a detection that overlaps a tracked person so much starts no track
    reclaim_seconds: float = 0.5  # for so long after being missed, that person takes it even if it looks wrong
    reclaim_noise_factor: float = 6.0  # how much less its box is then trusted
    follows_camera: bool = True  # tracks are carried along when the whole picture moves
    wary: bool = True  # of snow and reflections, which the door detector has learnt to ignore
    edge_wander: float = 0.0  # heights after a second, of a box that the picture cuts
    flow_noise: float | None = None  # heights a second; if given, each track also follows the pixels in its box


def for_doors(street: Tuning) -> Tuning:
    """People at a door cross a picture in a second, in any direction, and their boxes change shape as they go."""
    noise = Noise((0.125, 0.125, 0.14, 0.14), (0.05, 0.05, 0.65, 0.65), (0.65, 0.65, 0.05, 0.05), (1.2, 1.2, 0.1, 0.1))
    return replace(
        street,
        noise=replace(noise, any_way_up=True),
        highest_thresholds=(0.53, 0.47),  # real people, in a queue above all, score lower than rendered ones
        # Narrow, so that a track goes on with its pixels, and is not handed back to the next in the queue.
        gate=11.0,
        weak_gate=6.5,
        backward_weight=30.0,
        flow_noise=0.1,
        coast_seconds=0.3,
        coast_margin=0.07,  # or the flow would carry a shadow's box over the line with its owner
        edge_wander=0.45,
        duplicate_iou=0.38,
        reclaim_seconds=0.4,
        reclaim_noise_factor=2.0,
        aspect_pull=0.0,
        appearance_weight=25.0,
        memory_seconds=1.6,
        wary=False,
        follows_camera=False,  # somebody near fills enough of the picture to pass for its motion
    )
