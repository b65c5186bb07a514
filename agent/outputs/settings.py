"""The config keys that say where tracks go."""

from agent.selection.settings import SelectionSettings


class OutputSettings(SelectionSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    outputs: tuple[str, ...] = ()
