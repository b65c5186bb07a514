"""Verify, try, stage: the same steps for `sceneshift flash` and for an artifact that comes over MQTT."""

from sceneshift.artifact.envelope import Envelope
from sceneshift.fleet.probe import probe
from sceneshift.fleet.settings import ProbeSettings
from sceneshift.fleet.slots import Slots


def flash(envelope: Envelope, settings: ProbeSettings, slots: Slots, trusted_serial: int) -> list[str]:
    """Returns warnings."""
    findings = probe(envelope.to_bytes(), settings)
    slots.stage(envelope, trusted_serial)
    warnings = []
    if findings.platform_warning:
        warnings.append(f"{findings.platform_warning}. It adapts, but do compile with this board's profile")
    budget, quickest = settings.selection.fps or findings.fps, min(findings.seconds.values())
    if quickest * budget > 1:
        warnings.append(f"its quickest combo reaches {1 / quickest:.1f} fps here, and the budget is {budget:g}")
    return warnings
