"""Everything the pipeline learns from pixels. Replays put recordings in its place."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

from agent.artifact.content import Combo
from agent.detectors.backend import Backend
from agent.detectors.family import Detector, Family
from agent.detectors.kinds import build_detector
from agent.detectors.settings import DetectorSettings
from agent.scene.features import thumbnail
from agent.tracking.appearance import looks_of
from agent.values import Detections, Frame, Image, Size

# A loaded network holds up to 25 MB, and loading one again costs about as much as two frames.
_DETECTORS_KEPT = 3


class Perception(Protocol):
    def prepare(self, combo: Combo, size: Size) -> None:
        """Load a combo now, so that no frame waits for it and its first timing is fair."""

    def detect(self, combo: Combo, frame: Frame) -> Detections: ...

    def thumbnail(self, frame: Frame) -> Image: ...


def detect_with_looks(detector: Detector, image: Image) -> Detections:
    found = detector(image)
    return replace(found, looks=looks_of(image, found.boxes))


class LivePerception:
    def __init__(self, families: Iterable[Family], settings: DetectorSettings, backend: Backend | None = None) -> None:
        self.backend = backend or Backend(settings)
        self._families = {family.name: family for family in families}
        self._threads = settings.threads
        self._loaded: OrderedDict[tuple[str, Size], Detector] = OrderedDict()

    def prepare(self, combo: Combo, size: Size) -> None:
        key = (combo.name, size)
        if key not in self._loaded:
            # A camera that changes its resolution has no more use for the old ones. A band is as wide as its frame.
            self._loaded = OrderedDict(item for item in self._loaded.items() if item[0][1][0] == size[0])
            # An accelerator takes seconds to load one, so there they all stay.
            if len(self._loaded) >= _DETECTORS_KEPT and self.backend.name == "litert":
                self._loaded.popitem(last=False)
            family = self._families[combo.family]
            self._loaded[key] = build_detector(family, combo.size, size, self._threads, self.backend)
        self._loaded.move_to_end(key)

    def detect(self, combo: Combo, frame: Frame) -> Detections:
        self.prepare(combo, frame.size)
        try:
            return detect_with_looks(self._loaded[combo.name, frame.size], frame.image)
        except RuntimeError as error:
            if self.backend.name == "litert":
                raise
            self.backend.give_up(str(error))
            self._loaded.clear()
            return self.detect(combo, frame)

    def thumbnail(self, frame: Frame) -> Image:
        return thumbnail(frame.image)
