import pytest

from sceneshift.config.file import load_config

BASE = 'source = "rtsp://admin:one@host/1?password=one"\nfps = 5\ndevice = "door"\nstate_dir = "state"\n'


def hash_of(folder, text, **flags):
    folder.mkdir(exist_ok=True)
    (folder / "site.toml").write_text(text, "utf-8", newline="")
    return load_config(folder / "site.toml", flags).hash


@pytest.mark.parametrize(
    "same",
    [
        "\ufeff# a comment\r\n" + "\r\n".join(reversed(BASE.splitlines())),
        BASE.replace("5", "5.0"),
        BASE.replace("door", "shed"),
        BASE.replace("one", "t%40wo"),
    ],
)
def test_the_hash_ignores_layout_folder_flags_name_and_passwords(tmp_path, same):
    assert hash_of(tmp_path / "a", BASE) == hash_of(tmp_path / "b", same, effort="best")


def test_any_other_change_gives_another_hash(tmp_path):
    changes = [("5", "6"), ("host", "other"), ("/1", "/2"), ("admin", "guest"), ("fps = 5", ""), ("", "")]
    assert len({hash_of(tmp_path, BASE.replace(*change)) for change in changes}) == len(changes)
