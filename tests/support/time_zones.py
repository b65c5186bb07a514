"""Another local time for this process."""

import time
from pathlib import Path

import pytest

from tests.support.programs import missing


@pytest.fixture
def time_zone():
    """`time_zone("Europe/Berlin")`, until the test ends. Programs that the test starts have it too."""
    with pytest.MonkeyPatch.context() as patch:

        def choose(name):
            if name != "UTC" and not Path("/usr/share/zoneinfo", name).exists():
                missing("tzdata is not installed")
            patch.setenv("TZ", name)
            time.tzset()

        yield choose
    time.tzset()
