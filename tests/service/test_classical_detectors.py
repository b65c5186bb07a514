"""The paper's part model and cascade, from a design to a running device."""

import pytest

from sceneshift.artifact.file import read_envelope
from tests.support.agents import toml
from tests.support.programs import design, eventually, sceneshift, succeeded
from tests.support.reloading import reload, rewrite
from tests.support.scenes import write_sequence


@pytest.mark.slow
def test_they_are_flashed_and_switched_between_with_the_same_ids(start_agent, camera, tmp_path):
    footage, artifact = write_sequence(tmp_path / "yard", frames=8), tmp_path / "site.ssa"
    succeeded(design("compile", footage, "--detectors", "dpm,cascade", "--fps", 1, "-o", artifact))
    agent = start_agent(camera.url, settings=toml(fps=1, flashing={"trial_seconds": 1}))
    people = {track["id"] for track in agent.sees_somebody()["tracks"]}

    succeeded(sceneshift("flash", artifact, "--state-dir", agent.state))
    assert agent.reaches(artifact=read_envelope(artifact).id, trial=None)["combo"].startswith(("dpm", "cascade"))
    for combo in ("dpm@320", "cascade@320"):
        rewrite(agent, toml(fps=1, combo=combo))
        reload(agent)
        agent.reaches(combo=combo)
        eventually(lambda: people & {track["id"] for track in agent.sees_somebody()["tracks"]})
