import io

from sceneshift.artifact.file import bundled_artifact, commercial_artifact, load_artifact
from sceneshift.config.backup import write_backup
from tests.support.programs import json_lines, sceneshift, succeeded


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


def test_it_has_scenarios_of_doors_and_of_streets_so_that_the_view_picks_the_detector():
    assert {scenario.door for scenario in load_artifact(commercial_artifact()).artifact.scene.scenarios} == {
        True,
        False,
    }


def test_a_file_of_that_name_comes_first(tmp_path):
    (tmp_path / "commercial").write_bytes(bundled_artifact().read_bytes())
    assert load_artifact(tmp_path / "commercial").id == load_artifact(bundled_artifact()).id
