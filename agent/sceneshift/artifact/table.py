"""Reading the artifact's table at latencies between the measured ones."""

import numpy as np

from sceneshift.values import Floats, Floats32


def at_latencies(values: Floats32, measured_at: Floats32, latencies: Floats) -> Floats:
    """(scenarios, combos, speeds) to (scenarios, combos), with each combo at its own latency."""
    speeds = np.arange(measured_at.shape[1])
    places = np.array([np.interp(latency, row, speeds) for latency, row in zip(latencies, measured_at, strict=True)])
    return np.asarray((values * np.maximum(1 - np.abs(places[:, None] - speeds), 0)).sum(2))
