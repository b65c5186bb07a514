"""From a stretch's frames to its labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sceneshift.values import Image
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.flow import for_flow
from sceneshift_design.labelling.light import lit
from sceneshift_design.labelling.linking import Linker
from sceneshift_design.labelling.sightings import look
from sceneshift_design.labelling.teachers import Teacher
from sceneshift_design.labelling.trust import Trust
from sceneshift_design.labelling.verdicts import judge, labels_of
from sceneshift_design.labelling.views import Setting


@dataclass(frozen=True)
class Labelled:
    labels: Labels
    trust: Trust


def label_frames(images: Iterable[Image], fps: float, teacher: Teacher, settings: Sequence[Setting] = ()) -> Labelled:
    """Without `settings` the camera is taken to move, and the teacher's view of whole frames is all there is."""
    seen, unexplained, frame = Linker(), Linker(), 0
    step = max(round(fps / teacher.rate), 1)
    for frame, image, greys in _key_frames(map(lit, images), step):
        sightings = look(image, teacher, next((each for each in settings if frame <= each.stop), Setting(frame)))
        seen.add(frame, image, greys, sightings.found.boxes, sightings.evidence)
        unexplained.add(frame, image, greys, sightings.blobs, np.empty((len(sightings.blobs), 0)))
    verdicts = judge(seen.finish(fps), unexplained.finish(fps), teacher.sure, fps, step, frame)
    labels, checked = labels_of(verdicts), bool(settings) and all(setting.background for setting in settings)
    return Labelled(labels, Trust.of(labels, [verdict.scenery for verdict in verdicts], checked))


def _key_frames(images: Iterable[Image], step: int) -> Iterator[tuple[int, Image, list[Image]]]:
    """Every `step`th frame and the last, each with the small grey frames from the key frame before to itself."""
    greys: list[Image] = []
    for index, image in enumerate(images):
        greys.append(for_flow(image))
        if index % step == 0:
            yield index + 1, image, greys
            greys = greys[-1:]
    if len(greys) > 1:
        yield index + 1, image, greys
