import cv2
import numpy as np
import pytest
from distributed import LocalCluster

from sceneshift.capture.reading import _VideoReader
from sceneshift.errors import BadInput
from sceneshift.health.workloads import detecting
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.sweep import sweep as sweeping
from sceneshift_design.sweep import workers
from sceneshift_design.sweep.stretches import Stretch
from sceneshift_design.sweep.sweep import sweep, sweep_stretches
from tests.support.programs import free_port
from tests.support.scenes import picture
from tests.support.workstation import stride_at


@pytest.fixture(autouse=True)
def small_chunks_and_no_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(sweeping, "CHUNK_FRAMES", 25)
    monkeypatch.setenv("SCENESHIFT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def chunks_run(monkeypatch):
    """Start and sizes of each chunk that is computed, on one core."""
    seen, detect_in = [], sweeping.detect_in

    def noting(chunk):
        seen.append((chunk.start, [size for _, size in chunk.combos.values()]))
        return detect_in(chunk)

    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 1)
    monkeypatch.setattr(sweeping, "detect_in", noting)
    return seen


def assert_as_frame_by_frame(folder, scheduler=None):
    sequence = open_sequence(folder)
    (recording,) = sweep([sequence], [stride_at(224)], scheduler)
    expected = [detecting(stride_at(224), 224, image)().boxes for image in sequence.images()]
    assert recording.length == len(expected)
    assert sum(map(len, expected)) > recording.length
    for frame, boxes in enumerate(expected, 1):
        assert np.array_equal(recording.detections["stride-s@224"].of(frame).boxes, boxes.astype(np.float32))


def test_a_stretch_is_that_part_of_the_whole_and_costs_only_its_own_chunks(sequence, chunks_run):
    opened = open_sequence(sequence)
    stretches = [Stretch(opened, *span) for span in ((0, 25), (50, 75), (75, 100))]  # as if its header claimed 100
    parts = [recording for _, recording in sweep_stretches(stretches, [stride_at(224)])]
    assert [start for start, _ in chunks_run] == [0, 50]
    (whole,) = sweep([opened], [stride_at(224)])
    assert [start for start, _ in chunks_run] == [0, 50, 25]
    assert [(part.start, part.length) for part in parts] == [(0, 25), (50, 10)]
    last, expected = parts[1], whole.part(50, 60)
    assert np.array_equal(last.thumbnails, expected.thumbnails)
    assert last.labels.digest == expected.labels.digest
    found, wanted = (each.detections["stride-s@224"].of(4).boxes for each in (last, expected))
    assert len(found) and np.array_equal(found, wanted)


def test_several_processes_find_what_one_pass_finds(sequence, monkeypatch):
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)
    assert_as_frame_by_frame(sequence)


@pytest.mark.slow
def test_two_dask_workers_find_the_same(sequence):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        assert_as_frame_by_frame(sequence, cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 3


def test_a_scheduler_that_is_not_there_is_named(sequence, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(BadInput, match="no Dask scheduler"):
        sweep([open_sequence(sequence)], [stride_at(224)], f"tcp://127.0.0.1:{free_port()}")


def test_a_seek_that_lands_on_the_wrong_frame_changes_nothing(sequence, chunks_run, monkeypatch):
    seek = _VideoReader.seek
    monkeypatch.setattr(_VideoReader, "seek", lambda reader, start: seek(reader, start + 2))
    assert_as_frame_by_frame(sequence)


def test_an_interrupted_sweep_resumes(sequence, chunks_run, monkeypatch):
    noting = sweeping.detect_in

    def interrupted(chunk):
        if chunk.start == 50:
            raise KeyboardInterrupt
        return noting(chunk)

    monkeypatch.setattr(sweeping, "detect_in", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sweep([open_sequence(sequence)], [stride_at(224)])
    monkeypatch.setattr(sweeping, "detect_in", noting)
    assert_as_frame_by_frame(sequence)
    assert [start for start, _ in chunks_run] == [0, 25, 50]


def test_only_a_new_combo_or_a_changed_stretch_is_redone(tmp_path, chunks_run):
    for name in ("img1", "gt"):
        (tmp_path / name).mkdir()
    (tmp_path / "gt/gt.txt").write_text("")
    for frame in range(1, 31):
        cv2.imwrite(str(tmp_path / f"img1/{frame}.jpg"), picture(frame / 10, size=(160, 120)))
    sweep([open_sequence(tmp_path)], [stride_at(224)])
    chunks_run.clear()
    sweep([open_sequence(tmp_path)], [stride_at(224, 320)])
    assert chunks_run == [(0, [320]), (25, [320])]
    cv2.imwrite(str(tmp_path / "img1/28.jpg"), picture(seed=1, size=(160, 120)))
    sweep([open_sequence(tmp_path)], [stride_at(224, 320)])
    assert chunks_run[2:] == [(25, [224, 320])]
