import errno
import shutil
from types import SimpleNamespace

import pytest

from sceneshift.artifact.envelope import open_envelope
from sceneshift.errors import BadInput
from sceneshift.protocol.signatures import Order, decode_order, is_trusted, verified_order
from sceneshift.runtime import updater as updater_module
from sceneshift.runtime.trial import ArtifactTrial
from sceneshift.runtime.updater import MOST_POWER_CUTS, Change, ReadyArtifact, Updater
from sceneshift.runtime.updates import ArtifactUpdates
from sceneshift.store.active import active_artifact
from sceneshift.store.slots import Slots
from tests.support.agents import small_artifact
from tests.support.programs import ROOT

SAMPLES = ROOT / "tests/samples"
SAMPLE_KEY = "ed25519:3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29"


@pytest.fixture
def slots(tmp_path):
    """`new` is on trial, with the proven `old` behind it."""
    slots = Slots(tmp_path)
    slots.stage(small_artifact("old"))
    slots.confirm(small_artifact("old").id)
    slots.stage(small_artifact("new"))
    return slots


def updater_for(slots):
    return Updater(slots, lambda loaded: [])


def test_stored_formats_still_open(tmp_path):
    (tmp_path / "artifacts").mkdir()
    shutil.copy(SAMPLES / "ledger-format-1.json", tmp_path / "artifacts/ledger.json")
    for name in ("00000000000000a1", "00000000000000b2"):
        Slots(tmp_path).path(name).touch()
    ledger = Slots(tmp_path).ledger()
    assert ([slot.proven for slot in ledger.slots], ledger.serial) == ([False, True], 1798214400125)
    assert is_trusted(open_envelope((SAMPLES / "signed-envelope-1.bin").read_bytes()), [SAMPLE_KEY])
    assert (
        decode_order(verified_order((SAMPLES / "rollback-order-1.bin").read_bytes(), [SAMPLE_KEY]), Order).device
        == "door"
    )


def test_a_newer_ledger_is_left_alone(slots, tmp_path):
    (tmp_path / "artifacts/ledger.json").write_text('{"format": 2}')
    with pytest.raises(BadInput, match="upgrade"):
        slots.stage(small_artifact("third"))
    assert len(list(tmp_path.glob("artifacts/*.ssa"))) == 2


def test_a_damaged_ledger_loses_no_artifact(slots, tmp_path):
    (tmp_path / "artifacts/ledger.json").write_bytes(bytes(100))
    updater_for(slots).first()
    assert {slot.id for slot in Slots(tmp_path).ledger().slots} == {small_artifact(n).id for n in ("old", "new")}


def test_untried_flashes_never_push_out_the_proven_one(slots, tmp_path):
    for note in "abc":
        slots.stage(small_artifact(note))
    assert [slot.id for slot in slots.ledger().slots] == [small_artifact(note).id for note in ("c", "b", "old")]
    assert len(list(tmp_path.glob("artifacts/*.ssa"))) == 3


def test_a_damaged_slot_gives_way_to_the_one_before(slots, tmp_path):
    slots.confirm(small_artifact("new").id)
    slots.path(small_artifact("new").id).write_bytes(small_artifact("new").to_bytes()[:-9])
    assert active_artifact(None, str(tmp_path)).id == small_artifact("old").id
    assert updater_for(slots).first().loaded.id == small_artifact("old").id
    assert "damaged" in slots.ledger().rolled_back.reason


def test_a_power_cut_repeats_the_trial_but_not_for_ever(slots, monkeypatch):
    monkeypatch.setattr(updater_module, "boot_id", iter("abcdef").__next__)
    started = [updater_for(slots).first().loaded.id for _ in range(MOST_POWER_CUTS + 1)]
    assert started == [small_artifact("new").id] * MOST_POWER_CUTS + [small_artifact("old").id]


def refuse_to_write(*_):
    raise OSError(errno.EROFS, "Read-only file system")


def test_no_trial_begins_on_a_card_that_could_not_record_its_crash(slots, monkeypatch):
    monkeypatch.setattr(Slots, "_edit", refuse_to_write)
    assert updater_for(slots).first().loaded.id == small_artifact("old").id


def test_a_failure_rolls_back_even_on_a_card_that_has_gone_read_only(slots, monkeypatch):
    updater = updater_for(slots)
    failing = updater.first().loaded.id
    assert updater.next_change().kind == "flashed"
    monkeypatch.setattr(Slots, "_edit", refuse_to_write)
    updater.judge(failing, "it failed")
    updater.follow()
    change = updater.next_change()
    updater.close(crashed=False)
    assert (change.kind, change.previous, change.successor.loaded.id) == (
        "rolled_back",
        failing,
        small_artifact("old").id,
    )


def frames_at(trial, times, over_budget=False):
    for time in times:
        trial.observe(time)
        trial.count_detection(over_budget=over_budget)


def test_only_time_on_frames_counts_towards_a_trial():
    trial = ArtifactTrial(6)
    frames_at(trial, [0, 1, 2, 3])
    trial.pause()
    frames_at(trial, [100, 101, 102])
    assert (trial.seconds, trial.passed) == (5, False)
    frames_at(trial, [103], over_budget=True)
    assert (trial.passed, trial.failure) == (True, None)


@pytest.mark.parametrize("predecessor_held_it", [False, True])
def test_the_budget_is_demanded_only_if_the_artifact_before_held_it(predecessor_held_it):
    def ready(name, holds):
        loaded = SimpleNamespace(id=name, artifact=SimpleNamespace(families=()))
        return ReadyArtifact(
            loaded, [SimpleNamespace(selector=SimpleNamespace(could_hold_budget=holds))], name == "new"
        )

    def show(artifact, time):
        updates.count(artifact, 0, SimpleNamespace(frame=SimpleNamespace(captured=time), detected=True))

    old, new, verdicts = ready("old", predecessor_held_it), ready("new", False), {}
    changes = iter([Change("flashed", "old", "on trial", new), None])
    updater = SimpleNamespace(next_change=changes.__next__, judge=verdicts.__setitem__)
    runner = SimpleNamespace(keep_only=repr, pacer=SimpleNamespace(duty=1))
    updates = ArtifactUpdates(old, runner, 6, SimpleNamespace(event=lambda *_: None), updater)
    show(old, 0)
    updates.between_frames()
    for time in range(8):
        show(new, time)
    assert bool(verdicts["new"]) == predecessor_held_it
