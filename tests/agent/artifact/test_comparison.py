import pytest

from sceneshift.artifact.comparison import compare, comparison_text
from sceneshift.artifact.description import describe_content
from tests.support.artifacts import made_up_artifact


def described(errors, digest):
    description = describe_content(made_up_artifact((errors, errors))) | {"id": str(errors[0]), "bytes": 1}
    description["provenance"]["footage"] = [{"digest": digest, "frames": 9, "model_labelled": False}]
    return description


@pytest.mark.parametrize(("digest", "shown"), [("yard", True), ("lane", False)])
def test_errors_stand_side_by_side_only_if_measured_on_the_same_footage(digest, shown):
    text = comparison_text(compare(described((77, 71, 73), "yard"), described((37, 31, 33), digest)))
    assert [error in text for error in ("77.0", "71.0", "37.0", "31.0")] == [shown] * 4
    assert ("--artifact OLD --artifact NEW" in text) != shown
    assert "0.40" in text
