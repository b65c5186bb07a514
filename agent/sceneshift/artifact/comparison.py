"""What would change if one artifact were flashed over another."""

from typing import Any

import numpy as np

from sceneshift.artifact.description import scenarios_of

Description = dict[str, Any]


def compare(old: Description, new: Description) -> dict[str, Any]:
    """Of two descriptions, as `description.describe` gives them."""
    before, after = _combos(old), _combos(new)
    weights = [{family["name"]: family["digest"] for family in side["families"]} for side in (old, new)]
    footage = [sorted(clip["digest"] for clip in side["provenance"]["footage"]) for side in (old, new)]
    return {
        "old": _summary(old),
        "new": _summary(new),
        "identical": old["id"] == new["id"],
        "same_footage": footage[0] == footage[1],
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
        "retrained": [name for name, digest in weights[1].items() if weights[0].get(name, digest) != digest],
        "combos": [{"name": name, "old": before.get(name), "new": after.get(name)} for name in before | after],
    }


def comparison_text(comparison: dict[str, Any]) -> str:
    old, new = comparison["old"], comparison["new"]
    if comparison["identical"]:
        return f"Both are artifact {old['id']}: nothing would change."
    comparable = comparison["same_footage"]
    hidden = ("notes",) if comparable else ("notes", "error")
    rows = [("", "old", "new")] + [(key, str(old[key]), str(new[key])) for key in old if key not in hidden]
    heading = f"{'error' if comparable else ''}  thresh      ms"
    rows += [("", "", ""), ("combo", heading, heading)]
    for combo in comparison["combos"]:
        rows.append((combo["name"], _cells(combo["old"], comparable), _cells(combo["new"], comparable)))
    first, second = (max(len(row[column]) for row in rows) + 2 for column in (0, 1))
    lines = [f"{name:{first}}{before:{second}}{after}".rstrip() for name, before, after in rows] + [""]
    lines += [f"{key}: {', '.join(comparison[key])}" for key in ("added", "removed", "retrained") if comparison[key]]
    lines += [f"{side} note: {note}" for side in ("old", "new") for note in comparison[side]["notes"]]
    if comparable:
        lines.append("Error is 100 − streaming HOTA on the design footage, which they share, so lower is better.")
    else:
        lines.append(
            "They were designed on different footage, so their errors cannot be compared and are left out. Score both "
            "on footage that neither has seen: sceneshift-design evaluate SEQUENCE --artifact OLD --artifact NEW"
        )
    return "\n".join(lines)


def _summary(description: Description) -> dict[str, Any]:
    profile, scenarios, footage = description["profile"], description["scenarios"], description["provenance"]["footage"]
    labelled = ", model-labelled" if any(clip["model_labelled"] for clip in footage) else ""
    return {
        "id": description["id"],
        "bytes": description["bytes"],
        "platform": f"{profile['name']}{' (estimated)' if profile['estimated'] else ''}",
        "backend": profile["backend"],
        "threads": profile["threads"],
        "fps": description["fps"],
        "footage": f"{sum(clip['frames'] for clip in footage)} frames{labelled}",
        "scenarios": len(scenarios),
        "rank": description["features"]["rank"],
        "error": _mean(scenarios, [scenario["errors"][scenario["best"]] for scenario in scenarios]),
        "notes": description["provenance"]["notes"],
    }


def _combos(description: Description) -> dict[str, dict[str, float]]:
    return {
        combo["name"]: {
            "error": _mean(scenarios, [scenario["errors"][combo["name"]] for scenario in scenarios]),
            "threshold": combo["threshold"],
            "latency_ms": combo["latency_ms"],
        }
        for combo in description["combos"]
        for scenarios in [scenarios_of(combo, description)]
    }


def _mean(scenarios: list[dict[str, Any]], errors: list[float]) -> float:
    return round(float(np.average(errors, weights=[scenario["frames"] for scenario in scenarios])), 1)


def _cells(combo: dict[str, float] | None, with_error: bool) -> str:
    if combo is None:
        return "    -"
    error = f"{combo['error']:5.1f}" if with_error else ""
    return f"{error}{combo['threshold']:8.2f}{combo['latency_ms']:8.1f}"
