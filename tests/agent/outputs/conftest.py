import contextlib

import pytest

from sceneshift.config.parts import compose
from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link
from sceneshift.outputs.context import RunContext
from sceneshift.service import reporter
from sceneshift.service.reporter import Reporter
from tests.support.agents import start_agent  # noqa: F401
from tests.support.cameras import camera  # noqa: F401
from tests.support.results import NOON


@pytest.fixture
def running(monkeypatch):
    """`with running(settings) as outputs`: all that follows the pipeline, wired as `sceneshift run` wires it."""

    @contextlib.contextmanager
    def run(settings=(), *, broker=None, live=True, state_dir=None, device="door"):
        config = compose(dict(settings) | ({"mqtt": {"url": broker.url}} if broker else {}))
        link = Link(config.mqtt, device) if broker else None
        context = RunContext(Identity(device), live, 10, link=link, state_dir=state_dir)
        outputs = Reporter(config.counting, config.outputs, context)
        monkeypatch.setattr(reporter, "unix_time", lambda: outputs._stamp or NOON)
        with contextlib.ExitStack() as stack:
            if link:
                link.start(30)
                stack.callback(link.close)
            stack.callback(outputs.close)
            yield outputs

    return run
