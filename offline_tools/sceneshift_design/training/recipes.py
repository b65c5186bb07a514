"""Which training pictures suit which network."""

from collections.abc import Sequence

from numpy.random import Generator

from sceneshift_design.training.cutouts import rendered_walkers
from sceneshift_design.training.door_mosaics import DoorMosaics
from sceneshift_design.training.door_site_mosaics import DOOR_SITE_CANVAS, DoorSiteMosaics
from sceneshift_design.training.figures import Figure
from sceneshift_design.training.mosaics import CANVAS, Mosaics
from sceneshift_design.training.photos import Photo
from sceneshift_design.training.shapes import Shape
from sceneshift_design.training.site_mosaics import SiteMosaics


def mosaics_of(
    shape: Shape,
    photos: list[Photo],
    random: Generator,
    zooms: tuple[float, float] | None = None,
    figures: Sequence[Figure] = (),
) -> Mosaics:
    """`zooms` are for one camera's frames, as `SiteMosaics` takes them."""
    if shape.history and zooms:
        return DoorSiteMosaics(photos, DOOR_SITE_CANVAS, random, zooms)
    if shape.history:
        return DoorMosaics(photos, figures, random)
    if zooms:
        return SiteMosaics(photos, CANVAS, random, zooms)
    return Mosaics(photos, CANVAS, random, rendered_walkers(figures))
