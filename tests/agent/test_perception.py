import pytest

from agent.artifact.content import Combo
from agent.detectors.backend import Backend
from agent.detectors.kinds import bundled_families
from agent.detectors.settings import DetectorSettings
from agent.perception import LivePerception
from agent.tracking.appearance import LOOK_LENGTH
from agent.values import Frame
from tests.support.networks import found_all
from tests.support.scenes import SIZE, TWO_WALKERS, picture

PEOPLE = [walker.box(0) for walker in TWO_WALKERS]


class Watched(Backend):
    """Notes what is loaded, and can fail as an unplugged accelerator does."""

    def __init__(self, name="litert"):
        super().__init__()
        self.name, self.loads, self.broken = name, [], set()

    def load(self, family, size, input_size, threads):
        self.loads.append(size)
        real, name, broken = super().load(family, size, input_size, threads), self.name, self.broken

        def network(pixels):
            if name in broken:
                raise RuntimeError("transfer failed")
            return real(pixels)

        network.blank = real.blank
        return network


def combo(size):
    return Combo(name=f"stride-s@{size}", family="stride-s", size=size, threshold=0.4)


def frame(size=SIZE):
    return Frame(1, 0.0, 0.0, size, picture(size=size))


def perceiving(backend):
    return LivePerception(bundled_families().values(), DetectorSettings(), backend)


def test_detections_come_with_looks():
    found = perceiving(None).detect(combo(320), frame())
    assert found_all(found, PEOPLE)
    assert found.looks.shape == (len(found.scores), LOOK_LENGTH)


@pytest.mark.parametrize(("name", "again"), [("litert", [320]), ("delegate", [])])
def test_on_the_cpu_only_the_detectors_last_used_stay_loaded(name, again):
    perception = perceiving(backend := Watched(name))
    for size in (224, 320, 416, 224, 512, 224, 320):
        perception.prepare(combo(size), SIZE)
    assert backend.loads == [224, 320, 416, 512, *again]


def test_a_camera_may_change_its_resolution():
    perception = perceiving(Watched())
    for size in (SIZE, (640, 400), SIZE):
        assert found_all(perception.detect(combo(416), frame(size)), PEOPLE)


def test_an_accelerator_that_fails_costs_no_frame():
    perception = perceiving(backend := Watched("delegate"))
    perception.detect(combo(320), frame())
    backend.broken.add("delegate")
    assert found_all(perception.detect(combo(320), frame()), PEOPLE)
    assert backend.name == "litert"
    assert "transfer failed" in backend.problem


def test_a_failure_on_the_cpu_is_not_hidden():
    perception = perceiving(backend := Watched())
    backend.broken.add("litert")
    with pytest.raises(RuntimeError, match="transfer failed"):
        perception.detect(combo(320), frame())


def test_a_band_and_its_whole_frame_stay_loaded_together():
    perception = perceiving(backend := Watched())
    for size in 5 * [SIZE, (SIZE[0], 180)]:
        perception.prepare(combo(224), size)
    assert backend.loads == [224, 224]
