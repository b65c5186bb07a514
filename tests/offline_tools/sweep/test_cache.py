import os

import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift_design.sweep import cache

KEYS = [cache.key_of(number) for number in range(4)]


@pytest.fixture(autouse=True)
def four_megabytes_in_a_cache_for_two(monkeypatch, tmp_path):
    monkeypatch.setenv("SCENESHIFT_CACHE", str(tmp_path))
    monkeypatch.setenv("SCENESHIFT_CACHE_GB", "0.0025")
    for age, key in enumerate(KEYS):
        cache.store(key, {"content": np.zeros(10**6, np.uint8)})
        os.utime(tmp_path / f"{key}.npz", (age, age))


def kept():
    return [number for number, key in enumerate(KEYS) if cache.is_cached(key)]


def test_what_was_used_last_is_kept_and_other_files_are_left_alone(tmp_path):
    others = [tmp_path / "mine.npz", tmp_path / f"{KEYS[1]}.checkpoint.npz"]
    for path in others:
        path.write_bytes(bytes(3_000_000))
    with cache.limited():
        cache.load(KEYS[0])
    assert kept() == [0, 3]
    assert all(path.exists() for path in others)


def test_nothing_goes_while_another_command_runs_or_when_one_is_interrupted():
    with pytest.raises(KeyboardInterrupt), cache.limited():
        with cache.limited():
            pass
        raise KeyboardInterrupt
    assert kept() == [0, 1, 2, 3]


@pytest.mark.parametrize("limit", ["5GB", "-1", "nan"])
def test_a_bad_limit_is_refused_before_any_work(monkeypatch, limit):
    monkeypatch.setenv("SCENESHIFT_CACHE_GB", limit)
    with pytest.raises(BadInput, match="number of gigabytes"), cache.limited():
        pytest.fail("the work began")
