import pytest

from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.commands.doctor_checks import _speed
from sceneshift.selection.settings import SelectionSettings
from sceneshift.updates.probe import Findings


@pytest.mark.parametrize(
    ("running", "text", "fix"),
    [
        ("stride-door@224", "and even alone stride-door@224 reaches 7 fps", "faster board"),
        ("stride-s@224", "though alone stride-s@224 reaches 20 fps", "look for heat"),
        ("one-of-another-artifact@224", "though alone stride-s@224 reaches 20 fps", "look for heat"),
    ],
)
def test_a_missed_budget_is_put_down_to_heat_only_if_the_running_combo_should_hold_it(running, text, fix):
    profile = load_artifact(bundled_artifact()).artifact.profile
    findings = Findings(fps=10, profile=profile, seconds={"stride-s@224": 0.05, "stride-door@224": 0.14})
    finding = _speed(SelectionSettings(), findings, {"over_budget": True, "combo": running, "fps": 5, "budget_fps": 10})
    assert (finding.verdict, finding.text) == ("warn", f"the agent gets 5 of 10 fps, {text}")
    assert fix in finding.fix
