"""What an artifact holds. Loading checks every field's type and that the parts fit each other."""

from typing import Annotated

import msgspec
import numpy as np

from sceneshift.artifact.arrays import Array, QuantisedRows
from sceneshift.artifact.recipe import GREY, RECIPES
from sceneshift.errors import BadInput
from sceneshift.values import Flags
from sceneshift.values.family import Combo, Family
from sceneshift.values.profile import Profile

NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Logarithm = Annotated[float, msgspec.Meta(ge=-50, le=50)]
Count = Annotated[int, msgspec.Meta(ge=1, le=1 << 31)]
Crowd = tuple[Logarithm, Logarithm]  # people's size and pace, as `sceneshift.selection.crowd` has them


class Pca(msgspec.Struct, frozen=True, kw_only=True):
    family: str
    mean: Array  # (raw length,)
    basis: QuantisedRows  # (dimensions, raw length), scaled so that families weigh as the recipe intends


class Scenario(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    mean: Array  # (dimensions,)
    basis: QuantisedRows  # (rank, dimensions)
    frames: Count  # of design footage
    radius: NotNegative  # mean squared distance of its frames from its mean
    crowd: Crowd | None = None
    door: bool = False  # its people are seen from above or from near, as `sceneshift.selection.view` judges it


class SceneModel(msgspec.Struct, frozen=True, kw_only=True):
    recipe: str
    window: Count  # source frames
    rank: Count
    reductions: tuple[Pca, ...]
    scenarios: Annotated[tuple[Scenario, ...], msgspec.Meta(min_length=1)]

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise ValueError(f"this release does not know the feature recipe {self.recipe!r}")
        lengths = [(pca.family, pca.mean.shape, pca.basis.shape[1]) for pca in self.reductions]
        if lengths != [(family, (length,), length) for family, length in RECIPES[self.recipe].lengths.items()]:
            raise ValueError("the PCA bases do not fit the feature recipe")
        if any(s.mean.shape != (self.dimensions,) or s.basis.shape[1] != self.dimensions for s in self.scenarios):
            raise ValueError("a scenario does not fit the PCA bases")

    @property
    def dimensions(self) -> int:
        return sum(pca.basis.shape[0] for pca in self.reductions)


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """Every combo in every scenario, replayed at several latencies, the platform's own among them."""

    latencies: Array  # (combos, speeds) seconds a frame, rising from 0
    errors: Array  # (scenarios, combos, speeds) 100 minus streaming HOTA
    misses: Array  # (scenarios, combos, speeds) people missed in a frame
    adjustments: Array  # (scenarios, combos, 4) the fields of `sceneshift.selection.adjustment.Adjustment`


class FallbackScenario(msgspec.Struct, frozen=True, kw_only=True):
    frames: Count
    crowd: Crowd | None
    door: bool


class Fallback(msgspec.Struct, frozen=True, kw_only=True):
    """What the bundled design knows of the same combos, for a scene unlike any in this artifact's own footage."""

    scenarios: Annotated[tuple[FallbackScenario, ...], msgspec.Meta(min_length=1)]
    errors: Array  # (those scenarios, combos, speeds), at the table's latencies
    thresholds: tuple[Annotated[float, msgspec.Meta(ge=0, le=1)], ...]  # (combos,)


class Footage(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    digest: str  # of the pictures
    frames: Count
    model_labelled: bool = False


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    """Nothing here depends on when or where the artifact was compiled."""

    release: str
    footage: tuple[Footage, ...]
    notes: tuple[str, ...] = ()


class Specialist(msgspec.Struct, frozen=True, kw_only=True):
    """A family that has learnt some of the scenarios, and runs nowhere else."""

    family: str
    scenarios: Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]
    reach: NotNegative  # the squared distance from those beyond which a scene is not theirs


class Artifact(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    fps: Annotated[float, msgspec.Meta(gt=0, le=1000)]
    profile: Profile
    scene: SceneModel
    families: tuple[Family, ...]
    combos: Annotated[tuple[Combo, ...], msgspec.Meta(min_length=1)]
    table: Table
    provenance: Provenance
    specialists: tuple[Specialist, ...] = ()
    fallback: Fallback | None = None

    def __post_init__(self) -> None:
        runnable = {(family.name, size) for family in self.families for size in family.sizes}
        for combo in self.combos:
            if (combo.family, combo.size) not in runnable or combo.name not in self.profile.latencies:
                raise ValueError(f"combo {combo.name} lacks its detector or its latency")
        latencies = self.table.latencies.to_numpy()
        shape = (len(self.scene.scenarios), len(self.combos), latencies.shape[-1] if latencies.size else -1)
        found = (self.table.errors.shape, self.table.misses.shape, latencies.shape, self.table.adjustments.shape)
        if found != (shape, shape, shape[1:], (*shape[:2], 4)):
            raise ValueError("the table does not fit the scenarios and combos")
        if (other := self.fallback) and (
            other.errors.shape != (len(other.scenarios), *shape[1:]) or len(other.thresholds) != len(self.combos)
        ):
            raise ValueError("the fallback does not fit the combos")
        if (np.diff(latencies) < 0).any():
            raise ValueError("the table's latencies do not rise")
        if np.abs(self.table.adjustments.to_numpy()).max() > 1:
            raise ValueError("the table's adjustments are out of range")
        owned = [scenario for specialist in self.specialists for scenario in specialist.scenarios]
        if len(set(owned) & set(range(len(self.scene.scenarios)))) < len(owned):
            raise ValueError("the specialists do not fit the scenarios")
        if not {s.family for s in self.specialists} < {combo.family for combo in self.combos}:
            raise ValueError("a specialist has no combo, or there is no general detector to fall back to")

    @property
    def format(self) -> int:
        """The lowest that can hold it, so that as many releases as possible can read it."""
        if self.fallback or self.door_combos.any() or any(each.door for each in self.scene.scenarios):
            return 3
        layouts = {family.conventions.layout for family in self.families if family.conventions}
        newer_detectors = layouts & {"yolov5", "yolo26"} or any(family.kind == "onnx" for family in self.families)
        return 2 if self.specialists or self.scene.recipe != GREY.name or newer_detectors else 1

    @property
    def general_families(self) -> list[Family]:
        return [family for family in self.families if all(family.name != s.family for s in self.specialists)]

    def runnable_in(self, scenario: int | None) -> Flags:
        """(combos,): the general ones, and those of that scenario's specialist."""
        barred = {specialist.family for specialist in self.specialists if scenario not in specialist.scenarios}
        return np.array([combo.family not in barred for combo in self.combos])

    @property
    def door_combos(self) -> Flags:
        return np.array([self.family_of(combo).takes_history for combo in self.combos])

    @property
    def general_door_combos(self) -> Flags:
        """Those that can tell whether an unknown view is a door's. A specialist knows only its own."""
        return self.door_combos & self.runnable_in(None)

    def family_of(self, combo: Combo) -> Family:
        return next(family for family in self.families if family.name == combo.family)

    def combo_named(self, name: str) -> Combo:
        for combo in self.combos:
            if combo.name == name:
                return combo
        raise BadInput(f"no combo {name!r} in this artifact; it has {', '.join(c.name for c in self.combos)}")
