"""The processor's temperature. Zones are read one by one, since a Jetson has some that fail or report nonsense."""

import contextlib
from pathlib import Path

_PROCESSOR_ZONES = ("cpu", "soc")  # cpu-thermal on a Pi and an Orin, CPU-therm on older Jetsons


class Thermometer:
    def __init__(self, root: Path = Path("/sys/class/thermal")) -> None:
        self._files = [
            kind.with_name("temp")
            for kind in root.glob("thermal_zone*/type")
            if kind.read_text().lower().startswith(_PROCESSOR_ZONES)
        ]

    def celsius(self) -> float | None:
        readings = []
        for file in self._files:
            # A sleeping sensor answers EAGAIN, which Python's reader turns into a TypeError.
            with contextlib.suppress(OSError, TypeError, ValueError):
                readings.append(int(file.read_text()) / 1000)
        return max((reading for reading in readings if -50 < reading < 150), default=None)
