"""An artifact as `inspect` shows it."""

import hashlib
from typing import Any

import msgspec
import numpy as np

from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import Loaded
from sceneshift.artifact.table import at_latencies


def describe(loaded: Loaded) -> dict[str, Any]:
    envelope = {"id": loaded.id, "format": loaded.artifact.format, "bytes": loaded.size, "serial": loaded.serial}
    return envelope | describe_content(loaded.artifact)


def describe_content(artifact: Artifact) -> dict[str, Any]:
    profile, scene, table = artifact.profile, artifact.scene, artifact.table
    names = [combo.name for combo in artifact.combos]
    latencies = np.array([profile.frame_seconds(name) for name in names])
    errors, misses = (
        at_latencies(t.to_numpy(), table.latencies.to_numpy(), latencies) for t in (table.errors, table.misses)
    )
    fits = latencies * artifact.fps <= 1
    runnable = np.array([artifact.runnable_in(index) for index in range(len(scene.scenarios))])
    eligible = runnable & (fits if fits.any() else latencies == latencies[artifact.runnable_in(None)].min())
    return {
        "fps": artifact.fps,
        "profile": msgspec.to_builtins(profile),
        "features": {"recipe": scene.recipe, "window": scene.window, "rank": scene.rank},
        "dimensions": {pca.family: pca.basis.shape[0] for pca in scene.reductions},
        "families": [
            {"name": f.name, "kind": f.kind, "bytes": len(f.weights), "digest": hashlib.sha256(f.weights).hexdigest()}
            for f in artifact.families
        ],
        "combos": [
            msgspec.to_builtins(combo) | {"latency_ms": round(1e3 * latency, 2), "fits": fit}
            for combo, latency, fit in zip(artifact.combos, latencies.tolist(), fits.tolist(), strict=True)
        ],
        "scenarios": [
            {
                "index": index,
                "frames": scenario.frames,
                "rank": scenario.basis.shape[0],
                "best": names[np.where(eligible[index], errors[index], np.inf).argmin()],
                "errors": dict(zip(names, errors[index].round(2).tolist(), strict=True)),
                "misses": dict(zip(names, misses[index].round(2).tolist(), strict=True)),
            }
            for index, scenario in enumerate(scene.scenarios)
        ],
        "specialists": msgspec.to_builtins(artifact.specialists),
        "provenance": msgspec.to_builtins(artifact.provenance),
    }


def scenarios_of(combo: dict[str, Any], description: dict[str, Any]) -> list[dict[str, Any]]:
    """Those in which a described combo may run."""
    owned = next((s["scenarios"] for s in description["specialists"] if s["family"] == combo["family"]), None)
    return [scenario for scenario in description["scenarios"] if owned is None or scenario["index"] in owned]


def as_text(description: dict[str, Any]) -> str:
    profile, provenance, scenarios = description["profile"], description["provenance"], description["scenarios"]
    dimensions = description["dimensions"]
    footage = (
        f"{clip['name']} ({clip['frames']} frames{', model-labelled' if clip['model_labelled'] else ''})"
        for clip in provenance["footage"]
    )
    lines = [
        f"artifact  {description['id']}, format {description['format']}, {description['bytes'] / 1e6:.2f} MB",
        f"platform  {profile['name']}{' (estimated)' if profile['estimated'] else ''}, "
        f"{profile['backend']}, threads: {profile['threads']}",
        f"budget    {description['fps']:g} fps",
        f"features  {sum(dimensions.values())} dimensions ({', '.join(f'{k} {n}' for k, n in dimensions.items())})",
        f"footage   {', '.join(footage)}",
        *(f"note      {note}" for note in provenance["notes"]),
        "",
        "Error (100 − streaming HOTA) on the design footage, by scenario. * is the best within the budget.",
        f"{'combo':18}{'ms':>7} {'thresh':>6} " + "".join(f"{scenario['index']:5} " for scenario in scenarios),
    ]
    for combo in description["combos"]:
        name, own = combo["name"], scenarios_of(combo, description)
        cells = "".join(
            f"{s['errors'][name]:5.1f}{'*' if s['best'] == name else ' '}" if s in own else "    - " for s in scenarios
        )
        verdict = "" if combo["fits"] else " too slow"
        lines.append(f"{name:18}{combo['latency_ms']:7.1f} {combo['threshold']:6.2f} {cells}{verdict}")
    lines.append(f"{'frames':33}" + "".join(f"{scenario['frames']:5} " for scenario in scenarios))
    return "\n".join(line.rstrip() for line in lines)
