"""Names what is wrong with a camera's pictures, once it has lasted. It has no thread, socket or file."""

import math
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence

import numpy as np

from sceneshift.camera_health.freezing import Freezing
from sceneshift.camera_health.jolts import Jolts
from sceneshift.camera_health.measures import Measures, measure
from sceneshift.camera_health.view import View, compare, faded_share, has_texture
from sceneshift.values import Condition, Fault, Frame, Image, Steadiness, Track

EXPLANATIONS: dict[Fault, str] = {
    "covered": "something hides the scene",
    "blurred": "the picture has lost its sharpness",
    "frozen": "the picture has stopped changing",
    "dark": "there is too little light to see people",
    "dazzled": "too much of the picture is burnt out",
    "moved": "the view has changed; turn the camera back, or run `sceneshift accept-view`",
}

FROZEN_SECONDS = 20.0  # an encoder goes on refining a frozen picture for some seconds first
SETTLED_SECONDS = 60.0  # a view held for so long is a fixed camera's
_CHECK_SECONDS = 0.45
_LONGEST_GAP_SECONDS = 5.0  # between checks; the camera was away for the rest
_FAULT_SECONDS = 15.0  # longer than somebody lingers at the lens, or an exposure takes to adjust
_FAULT_SHARE = 0.8  # of those seconds' checks
_WELL_SECONDS = 2.0
_FIRST_REST_SECONDS = 2.0
_ROAMING_SECONDS = 8.0  # of motion without a rest
_VIEW_MEMORY_SECONDS = 60.0
_FOCUS_MEMORY_SECONDS = 3600.0

_BLACK, _DIM = 10, 18  # grey levels
_FLAT = 0.8  # of relief
_DAZZLING = 0.4
_BLURRED = 0.6  # of the usual sharpness
_SOFT, _CRISP = 0.5, 1.2  # a scene below has no sharpness to lose, and what is above is noise, as at night
_AT_THE_LENS = 0.3  # of the picture, behind people


class HealthMonitor:
    """`view` and `sharpness` are what it has learnt of the camera, and can be given to the next run's."""

    def __init__(self, ignored: Collection[Fault] = (), frozen_seconds: float = FROZEN_SECONDS) -> None:
        self._ignored, self._frozen_seconds = ignored, frozen_seconds
        self._jolts, self._freezing = Jolts(), Freezing()
        self._symptoms: deque[tuple[float, Fault | None]] = deque()
        self._checked_at: float | None = None
        self._clock = 0.0  # seconds in which the camera was watched
        self._ill_at = self._rested_at = self._focus_seconds = self._began = 0.0
        self._rest_needed = _FIRST_REST_SECONDS
        self._blank = False
        self._in_doubt = False  # of the view, which must then learn nothing
        self._fault: Fault | None = None
        self.view: View | None = None
        self.sharpness: float | None = None

    def update(
        self, frame: Frame, tracks: Sequence[Track], thumbnail: Callable[[], Image], *, counting: bool = True
    ) -> Condition:
        """Looks about twice a second, and for a jolt also whenever there are tracks and places for `counting` them."""
        time = frame.captured
        steadiness: Steadiness = "steady"
        gap = _CHECK_SECONDS if self._checked_at is None else time - self._checked_at
        if gap >= _CHECK_SECONDS or (tracks and counting):
            person = min((track.box[3] for track in tracks), default=0) / frame.size[1]
            steadiness = self._jolts.update(time, picture := thumbnail(), person, frame.size)
            if gap >= _CHECK_SECONDS:
                self._checked_at = time
                self._check(time, min(gap, _LONGEST_GAP_SECONDS), picture, measure(picture, tracks, frame.size))
        return self._condition(steadiness, tracks)

    def accept_view(self) -> None:
        """What the camera shows from now on is right."""
        self.view, self.sharpness, self._focus_seconds = None, None, 0.0
        self._rest_needed, self._rested_at = _FIRST_REST_SECONDS, self._clock
        self._symptoms.clear()
        if self._fault in ("moved", "blurred", "covered"):
            self._fault = None

    def _condition(self, steadiness: Steadiness, tracks: Sequence[Track]) -> Condition:
        blind = self._fault not in (None, "moved") or (self._blank and not tracks)
        seconds = self._clock - self._began if self._fault else 0.0
        shift = math.inf if steadiness == "steady" else self._jolts.shift
        return Condition(self._fault, seconds, blind, steadiness, shift=shift)

    def _check(self, time: float, seconds: float, thumbnail: Image, now: Measures) -> None:
        self._clock += seconds
        rest, standing = self._jolts.at_rest_for(time), self._freezing.update(self._clock, thumbnail, ~now.clear)
        if rest >= _FIRST_REST_SECONDS:
            self._rested_at = self._clock
        symptom = self._light(now) or self._focus(now) or self._aim(now)
        if symptom in self._ignored:
            symptom = None
        elif symptom is None:
            self._learn(now, seconds, rest)
        if symptom in (None, "moved"):
            self._notice_roaming()
        else:
            self._rested_at = self._clock  # the motion of a picture that shows nothing is noise
        # A scene that vanishes is not an empty one, even before that has lasted long enough for an alarm.
        self._blank = symptom in ("covered", "dark", "dazzled") and self.view is not None
        if symptom in (None, "moved") and standing >= self._frozen_seconds and "frozen" not in self._ignored:
            self._fault, self._began = "frozen", self._clock - standing
        else:
            self._judge(symptom)

    def _judge(self, symptom: Fault | None) -> None:
        symptoms = self._symptoms
        symptoms.append((self._clock, symptom))
        while len(symptoms) > 1 and self._clock - symptoms[1][0] >= _FAULT_SECONDS:
            symptoms.popleft()
        if symptom is None:
            if self._fault == "frozen" or (self._fault and self._clock - self._ill_at >= _WELL_SECONDS):
                self._fault = None
                symptoms.clear()
            return
        self._ill_at = self._clock
        tally = Counter(each for _, each in symptoms if each)
        began, first = symptoms[0]
        if first and self._clock - began >= _FAULT_SECONDS and tally.total() >= _FAULT_SHARE * len(symptoms):
            if self._fault is None:
                self._began = began
            if self._fault not in tally:  # else one on the border of two faults would flap between them
                self._fault = tally.most_common(1)[0][0]

    def _light(self, now: Measures) -> Fault | None:
        known = self.view.recent if self.view and has_texture(self.view.recent) else None
        if now.level <= _BLACK:
            return "dark"
        if now.white >= _DAZZLING and (faded_share(known, now.edges) >= 0.25 if known is not None else now.white > 0.6):
            return "dazzled"
        faded = known is not None and faded_share(known, now.edges) >= 0.55 and now.clear.mean() > 1 - _AT_THE_LENS
        if now.level <= _DIM or now.relief < _FLAT or faded:
            # Dusk, fog and a blur weaken every edge too, but leave them where they were.
            remains = known is not None and compare(known, now.edges).found >= 0.25
            if now.level <= _DIM and (remains or now.relief >= _FLAT):
                return "dark"
            if not remains and (faded or now.clear.all()):
                return "covered"
        return None

    def _focus(self, now: Measures) -> Fault | None:
        if now.sharpness is None or self.sharpness is None or self.sharpness < _SOFT:
            return None
        return "blurred" if now.sharpness < _BLURRED * min(self.sharpness, _CRISP) else None

    def _aim(self, now: Measures) -> Fault | None:
        view, self._in_doubt = self.view, False
        if view is None or "moved" in self._ignored or not has_texture(view.recent):
            return None
        lately = compare(view.recent, now.edges)
        self._in_doubt = not lately.confirmed
        # Once it seems to have moved, it takes evidence to say that it is back.
        suspected = lately.lost or (self._in_doubt and bool(self._symptoms) and self._symptoms[-1][1] == "moved")
        hidden = now.clear.mean() <= 1 - _AT_THE_LENS
        if lately.displaced or (suspected and (self._fault == "moved" or not hidden)):
            return "moved"
        # Months of change may leave nothing of the accepted view, so only finding it elsewhere counts.
        return "moved" if has_texture(view.accepted) and compare(view.accepted, now.edges).displaced else None

    def _learn(self, now: Measures, seconds: float, rest: float) -> None:
        if self._fault:
            return
        if now.sharpness is not None:
            self._focus_seconds += seconds
            usual = now.sharpness if self.sharpness is None else self.sharpness
            settled = self.view is not None and self.view.seconds >= SETTLED_SECONDS
            memory = _FOCUS_MEMORY_SECONDS if settled else min(self._focus_seconds, _FOCUS_MEMORY_SECONDS)
            self.sharpness = usual + (now.sharpness - usual) * seconds / memory
        if self.view is None and rest >= self._rest_needed and "moved" not in self._ignored:
            edges = np.asarray(now.edges * now.clear, np.float32)
            self.view = View(edges, edges)
        if (view := self.view) and rest >= _FIRST_REST_SECONDS and not self._in_doubt:
            view.learn(now, seconds, seconds / min(view.seconds + 2 * seconds, _VIEW_MEMORY_SECONDS))
            if view.seconds < SETTLED_SECONDS:
                view.accepted = view.recent

    def _notice_roaming(self) -> None:
        """A camera that keeps moving before it has ever settled is meant to, so a pause does not give it a view."""
        if self._clock - self._rested_at >= _ROAMING_SECONDS and not (
            self.view and self.view.seconds >= SETTLED_SECONDS
        ):
            self.view, self._rest_needed = None, SETTLED_SECONDS
