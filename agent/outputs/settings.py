"""The config keys that say where tracks go."""

from agent.detectors.settings import DetectorSettings


class OutputSettings(DetectorSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    outputs: tuple[str, ...] = ()
