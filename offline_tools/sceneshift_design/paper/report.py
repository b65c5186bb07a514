"""Our result beside the paper's, as Markdown."""

import statistics
from collections import Counter
from collections.abc import Sequence

from sceneshift.values.words import counted
from sceneshift_design.paper.experiment import Finding

_PUBLISHED = {  # on TUD-Stadtmitte, from the paper's Figure 5 and its caption
    "Platform 1": ("all but one", "acf@320 and hog@640", "better MT, ML and FP than any single combo"),
    "Platform 2": ("all", "acf@640", "the same as acf@640, the best"),
}


def report(findings: Sequence[Finding], test: str) -> str:
    artifact = findings[0].artifact
    training = ", ".join(sorted(footage.name for footage in artifact.provenance.footage))
    scenarios = counted(len(artifact.scene.scenarios), "scenario")
    thresholds = ", ".join(f"{combo.name} {combo.threshold:.2f}" for combo in artifact.combos)
    lines = [
        f"# The paper's experiment on {test}",
        "",
        f"Designed on {training}, in {scenarios}. The platforms are simulated.",
        f"Thresholds at one false box a frame: {thresholds}.",
    ]
    for finding in findings:
        lines += ["", f"## {finding.platform}", "", *_comparison(finding, test), "", *_scores(finding)]
    return "\n".join(lines) + "\n"


def _comparison(finding: Finding, test: str) -> list[str]:
    picks, selected, fixed = finding.selected.combo_per_window, finding.selected, finding.fixed.values()
    leads = {
        "MT": selected.mt > max(score.mt for score in fixed),
        "ML": selected.ml < min(score.ml for score in fixed),
        "IDS": selected.ids < min(score.ids for score in fixed),
        "FP": selected.fp < min(score.fp for score in fixed),
    }
    ahead = ", ".join(metric for metric, leading in leads.items() if leading)
    windows, combos, tracking = _PUBLISHED[finding.platform]
    return _table(
        ("", "The paper, on TUD-Stadtmitte", f"Here, on {test}"),
        ("Windows with the best combo", windows, f"{finding.best_picks} of {len(picks)}"),
        ("Combos selected", combos, ", ".join(f"{combo} in {count}" for combo, count in Counter(picks).most_common())),
        (
            "Tracking",
            tracking,
            f"better {ahead} than any single combo" if ahead else "ahead of the best combo in nothing",
        ),
        ("Misses a frame over the best combo's", "not given", f"{statistics.fmean(finding.excess_misses):.2f}"),
    )


def _scores(finding: Finding) -> list[str]:
    return _table(
        ("Combo", "fps", "Misses a frame", "MT", "ML", "IDS", "FP", "Streaming HOTA"),
        *(
            (
                name,
                f"{s.fps:.0f}",
                f"{statistics.fmean(s.misses_per_window):.2f}",
                s.mt,
                s.ml,
                s.ids,
                s.fp,
                f"{s.hota:.1f}",
            )
            for name, s in (finding.fixed | {"selected": finding.selected}).items()
        ),
    )


def _table(heading: Sequence[str], *rows: Sequence[object]) -> list[str]:
    return [f"| {' | '.join(map(str, row))} |" for row in (heading, ["---"] * len(heading), *rows)]
