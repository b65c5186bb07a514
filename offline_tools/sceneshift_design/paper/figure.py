"""The paper's Figure 5: misses in each window above, tracking below, a column for each platform."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sceneshift_design.paper.experiment import Finding

_COLOURS = {"hog@320": "#56b4e9", "hog@640": "#0072b2", "acf@320": "#e69f00", "acf@640": "#8c510a"}
_SELECTED = "#e7298a"
_METRICS = {"mt": "MT ↑", "ml": "ML ↓", "ids": "IDS ↓", "fp": "FP ↓"}


def draw_figure(findings: Sequence[Finding], test: str) -> Figure:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    figure.suptitle(f"Selection by the nearest scenario on {test}, at the paper's frame rates (simulated)")
    grid = figure.add_gridspec(2, len(_METRICS) * len(findings), height_ratios=(3, 2))
    rows: dict[str, Axes] = {}  # the first plot of each kind, whose scale the other platforms' share
    for column, finding in enumerate(findings):
        left = column * len(_METRICS)
        axes = figure.add_subplot(grid[0, left : left + len(_METRICS)], sharey=rows.get("misses"))
        _misses(axes, finding)
        rows.setdefault("misses", axes)
        for offset, metric in enumerate(_METRICS):
            axes = figure.add_subplot(grid[1, left + offset], sharey=rows.get(metric))
            _bars(axes, finding, metric)
            rows.setdefault(metric, axes)
    rows["misses"].set_ylim(0, 1.25 * rows["misses"].get_ylim()[1])
    return figure


def _misses(axes: Axes, finding: Finding) -> None:
    picks = finding.selected.combo_per_window
    windows = np.arange(1, len(picks) + 1)
    for combo, score in finding.fixed.items():
        axes.plot(
            windows, score.misses_per_window, "o-", color=_COLOURS[combo], label=f"{combo}, {finding.rates[combo]} fps"
        )
    picked = [finding.fixed[combo].misses_per_window[window] for window, combo in enumerate(picks)]
    axes.plot(windows, picked, color=_SELECTED, linewidth=9, alpha=0.35, zorder=1, label="selected")
    axes.set(xlabel="window of 30 frames", ylabel="people missed in a frame")
    axes.set_title(f"{finding.platform}: the best combo in {finding.best_picks} of {len(picks)} windows")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(ncols=3, loc="upper center", frameon=False)


def _bars(axes: Axes, finding: Finding, metric: str) -> None:
    scores = finding.fixed | {"selected": finding.selected}
    colours = [_COLOURS.get(name, _SELECTED) for name in scores]
    axes.bar_label(axes.bar(list(scores), [getattr(s, metric) for s in scores.values()], color=colours), fontsize=8)
    axes.set(title=_METRICS[metric], yticks=[])
    axes.margins(y=0.12)
    axes.tick_params("x", labelrotation=90, labelsize=8)
    axes.spines[["top", "left", "right"]].set_visible(False)
