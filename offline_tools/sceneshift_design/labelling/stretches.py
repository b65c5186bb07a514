"""Chooses which stretches of long footage are worth labelling: as unlike each other as can be, and with people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from tqdm import tqdm

from sceneshift.capture.reading import Footage
from sceneshift.detectors.kinds import build_detector, bundled_families
from sceneshift.scene.features import describe
from sceneshift.values import Floats, Image
from sceneshift.values.thumbnails import thumbnail
from sceneshift_design.labelling.background import Background, shrunk
from sceneshift_design.labelling.light import lit

STRETCH_SECONDS = 10
_MOST_CANDIDATES = 720  # two hours; longer footage is sampled more thinly
_SCOUT = ("stride-s", 640)
_SCOUT_THRESHOLD = 0.4
_MOTION_SECONDS = 0.5


@dataclass(frozen=True)
class Stretch:
    footage: Footage
    start: int  # frames before it
    stop: int

    @property
    def whole(self) -> bool:
        return self.stop - self.start == self.footage.length

    @property
    def name(self) -> str:
        minutes, seconds = divmod(int(self.start / self.footage.fps), 60)
        return self.footage.name if self.whole else f"{self.footage.name}-{minutes:03}m{seconds:02}s"


def choose_stretches(footage: Sequence[Footage], seconds: float) -> list[Stretch]:
    """About `seconds` in all. The lengths of `footage` must be known."""
    if sum(each.length / each.fps for each in footage) <= seconds:
        return [Stretch(each, 0, each.length) for each in footage]
    candidates = [stretch for each in footage for stretch in _cut(each, min(STRETCH_SECONDS, seconds))]
    candidates = candidates[:: -(-len(candidates) // _MOST_CANDIDATES)]
    scouted = _scout(candidates)
    seen = list(tqdm(scouted, "scouting", len(candidates), unit="stretch", delay=1, disable=None, leave=False))
    signatures, people = np.array([signature for _, signature, _ in seen]), np.array([count for _, _, count in seen])
    return [seen[index][0] for index in _varied(signatures, people, max(round(seconds / STRETCH_SECONDS), 1))]


def _cut(footage: Footage, seconds: float) -> list[Stretch]:
    frames = min(max(round(seconds * footage.fps), 1), footage.length)
    return [Stretch(footage, start, start + frames) for start in range(0, footage.length - frames + 1, frames)]


def _scout(candidates: list[Stretch]) -> Iterator[tuple[Stretch, Floats, int]]:
    """What the middle of each looks like, and how busy it is. Motion counts too, for the views that blind the scout."""
    for footage in dict.fromkeys(stretch.footage for stretch in candidates):
        detector = build_detector(bundled_families()[_SCOUT[0]], _SCOUT[1], footage.size)
        own = [stretch for stretch in candidates if stretch.footage == footage]
        middles = [(stretch.start + stretch.stop) // 2 for stretch in own]
        apart = min(max(round(_MOTION_SECONDS * footage.fps), 1), middles[0] - own[0].start)
        images = footage.images_at(sorted({index for middle in middles for index in (middle - apart, middle)}))
        # A video that is cut short has fewer frames than its header says.
        for stretch, before in zip(own, images, strict=False):
            image = next(images, before) if apart else before
            people = int((detector(bright := lit(image)).scores >= _SCOUT_THRESHOLD).sum())
            yield stretch, _signature(image), people + _movers(lit(before), bright)


def _movers(before: Image, after: Image) -> int:
    plate = shrunk(before)
    return len(Background(plate, plate, np.zeros(plate.shape[:2], np.float32)).foreground(after).blobs())


def _signature(image: Image) -> Floats:
    """The scene's features are blind to brightness, and day against night matters here."""
    grey = thumbnail(image)
    return np.append(describe(grey), 20 * grey.mean() / 255)


def _varied(signatures: Floats, people: Floats, count: int) -> list[int]:
    """The busiest of each cluster. Empty stretches teach little, so they only make up the number."""
    busy, empty = np.flatnonzero(people), np.flatnonzero(people == 0)
    if len(busy) <= count:
        spaced = np.linspace(0, len(empty) - 1, min(count - len(busy), len(empty))).round().astype(int)
        return sorted([*busy.tolist(), *empty[spaced].tolist()])
    spread = np.sqrt(signatures[busy].var(0).sum())
    points = np.column_stack([signatures[busy] / max(spread, 1e-9), np.log(people[busy])])
    count = min(count, len(np.unique(points.round(4), axis=0)))
    clusters = KMeans(count, n_init=3, random_state=0).fit_predict(points)
    return sorted(int(members[people[members].argmax()]) for members in (busy[clusters == c] for c in set(clusters)))
