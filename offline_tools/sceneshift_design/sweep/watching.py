"""A detector that is shown one piece of footage in order, with the history that a pipeline would give it."""

from sceneshift.capture.reading import Footage
from sceneshift.detectors.kinds import build_detector
from sceneshift.runner.runner import detect_with_appearances
from sceneshift.scene.background import Background
from sceneshift.values import Detections, Frame, Image
from sceneshift.values.family import Family

_SURE_SCORE = 0.6  # the sweep has no tracks yet, so such detections are what its background leaves out


class Watcher:
    def __init__(self, family: Family, size: int, footage: Footage) -> None:
        self._detector, self._footage = build_detector(family, size, footage.size), footage
        self._background = Background() if family.takes_history and not footage.stills else None

    def __call__(self, number: int, image: Image) -> Detections:
        if self._background is None:
            return detect_with_appearances(self._detector, image)
        time = number / self._footage.fps
        history = self._background.history(Frame(number, time, time, self._footage.size, image))
        found = detect_with_appearances(self._detector, image, history)
        self._background.people = found.boxes[found.scores >= _SURE_SCORE]
        return found
