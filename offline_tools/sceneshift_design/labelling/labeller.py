"""From a stretch's frames to its labels."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sceneshift.values import Image
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.labelling.flow import for_flow
from sceneshift_design.labelling.light import lit
from sceneshift_design.labelling.linking import Linker
from sceneshift_design.labelling.sightings import look
from sceneshift_design.labelling.teachers import Teacher
from sceneshift_design.labelling.verdicts import judge
from sceneshift_design.labelling.views import Setting


def label_frames(images: Iterable[Image], fps: float, teacher: Teacher, settings: Sequence[Setting] = ()) -> Labels:
    """Without `settings` the camera is taken to move, and the teacher's view of whole frames is all there is."""
    seen, unexplained, frame = Linker(), Linker(), 0
    for frame, image, greys in _key_frames(map(lit, images), max(round(fps / teacher.rate), 1)):
        sightings = look(image, teacher, next((each for each in settings if frame <= each.stop), Setting(frame)))
        evidence = np.column_stack([sightings.found.scores, sightings.standing_out, sightings.fixed])
        seen.add(frame, image, greys, sightings.found.boxes, evidence)
        unexplained.add(frame, image, greys, sightings.blobs, sightings.moving[:, None].astype(float))
    return judge(seen.finish(fps), unexplained.finish(fps), teacher.sure, fps, frame)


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
