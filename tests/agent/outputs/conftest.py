import contextlib
from types import SimpleNamespace

import msgspec
import pytest

from agent.config import Config
from agent.identity import Identity
from agent.mqtt.link import Link
from agent.outputs import fanout
from agent.outputs.fanout import Outputs
from tests.support.agents import start_agent  # noqa: F401
from tests.support.cameras import camera  # noqa: F401
from tests.support.results import NOON


@pytest.fixture
def running(monkeypatch):
    """`with running(settings) as outputs`: all that follows the pipeline, wired as `sceneshift run` wires it."""

    @contextlib.contextmanager
    def run(settings=(), *, broker=None, live=True, state_dir=None, device="door"):
        config = msgspec.convert(dict(settings) | ({"mqtt": {"url": broker.url}} if broker else {}), Config)
        link = Link(config.mqtt, device) if broker else None
        outputs = Outputs(config, Identity(device), SimpleNamespace(live=live, fps=10), link, state_dir)
        monkeypatch.setattr(fanout, "unix_time", lambda: outputs._stamp or NOON)
        with contextlib.ExitStack() as stack:
            if link:
                link.start(30)
                stack.callback(link.close)
            stack.callback(outputs.close)
            yield outputs

    return run
