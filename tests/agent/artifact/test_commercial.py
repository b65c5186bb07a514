import io

import sceneshift as api
from sceneshift.artifact.file import bundled_artifact, commercial_artifact, load_artifact
from sceneshift.config.backup import write_backup
from tests.support.programs import json_lines, sceneshift, succeeded
from tests.support.scenes import from_above


def test_it_shares_no_weights_and_no_footage_with_the_bundled_artifact():
    ours, bundled = (load_artifact(path).artifact for path in (commercial_artifact(), bundled_artifact()))
    files = [commercial_artifact().with_name(f"{name}.tflite") for name in ("stride-open", "stride-open-street")]
    assert [family.weights for family in ours.families] == [file.read_bytes() for file in files]
    assert not {clip.digest for clip in ours.provenance.footage} & {clip.digest for clip in bundled.provenance.footage}
    assert ours.fallback is None


def test_a_config_names_it_by_one_word(clip, tmp_path):
    (tmp_path / "site.toml").write_text('artifact = "commercial"\n')
    messages = json_lines(succeeded(sceneshift("run", clip, "--config", tmp_path / "site.toml")).stdout)
    assert {message["combo"].partition("@")[0] for message in messages} == {"stride-open-street"}
    assert any(message["tracks"] for message in messages)
    assert write_backup(io.BytesIO(), "door", 0, tmp_path / "site.toml", tmp_path).left_out == []


def test_at_a_door_it_changes_to_its_door_detector_and_counts():
    tracker = api.Tracker(artifact="commercial")
    counter = api.Counter({"door": ((0, 0.5), (1, 0.5))})
    for index in range(95):
        counter.update(tracks := tracker.update(from_above(index / 10), index / 10))
    assert tracks.observation.result.combo.startswith("stride-open@")
    assert (counter.lines["door"].entered, counter.lines["door"].left) == (3, 0)


def test_a_file_of_that_name_comes_first(tmp_path):
    (tmp_path / "commercial").write_bytes(bundled_artifact().read_bytes())
    assert load_artifact(tmp_path / "commercial").id == load_artifact(bundled_artifact()).id
