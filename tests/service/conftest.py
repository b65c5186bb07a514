import os

import pytest

from tests.support.agents import start_agent  # noqa: F401
from tests.support.browser import browser, page, screen  # noqa: F401
from tests.support.cameras import camera, rtsp_camera  # noqa: F401
from tests.support.devices import site  # noqa: F401
from tests.support.pushed_configs import door, own  # noqa: F401


@pytest.fixture
def soak():
    """Under `make soak` the faults come in full numbers, and times and memory are held to their targets."""
    return bool(os.environ.get("SCENESHIFT_SOAK"))
