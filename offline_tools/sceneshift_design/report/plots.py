"""The report's plots, each as SVG."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.evaluation.policies import Score
from sceneshift_design.platforms.choice import Choice

_INK, _FAINT, _ACCENT = "#1d2733", "#c9d0d8", "#c2410c"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sceneshift",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def misses_per_window(scores: Mapping[str, Score], combos: list[str], selected: list[str]) -> bytes:
    """The paper's plot: a line for each fixed combo, and a ring on the one that the agent chose in each window.

    `selected` lists the combos chosen anywhere on the page, so that each keeps its colour.
    """
    agent = scores["default"]
    windows = np.arange(1, len(agent.misses_per_window) + 1)
    svg = io.BytesIO()
    with _drawing(svg, 10, 2.7) as axes:
        for combo in combos:
            misses = scores[combo].misses_per_window
            if combo in agent.combo_per_window:
                axes.plot(windows, misses, ".-", color=f"C{selected.index(combo) % 10}", label=combo)
            else:
                axes.plot(windows, misses, ".-", color=_FAINT, linewidth=0.8, zorder=1)
        selection = [scores[combo].misses_per_window[index] for index, combo in enumerate(agent.combo_per_window)]
        axes.plot(windows, selection, "o", markersize=9, fillstyle="none", color=_INK, label="selected")
        axes.plot(windows, agent.misses_per_window, "--", color=_INK, label="the agent")
        axes.plot([], [], color=_FAINT, label="not selected")
        axes.set(xlabel="window", ylabel="people missed a frame", xlim=(0.5, len(windows) + 0.5))
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return svg.getvalue()


def accuracy_against_speed(outcome: Outcome, combos: list[str], fps: float) -> bytes:
    summaries, svg = outcome.summaries, io.BytesIO()
    with _drawing(svg, 10, 4) as axes:
        for family in dict.fromkeys(combo.rpartition("@")[0] for combo in combos):
            own = [combo for combo in combos if combo.rpartition("@")[0] == family]
            points = [
                (1 / outcome.profile.frame_seconds(c) / outcome.slowdown.worst, summaries[c]["hota"]) for c in own
            ]
            (line,) = axes.plot(*zip(*points, strict=True), "o-", label=family)
            for combo, point in zip(own, points, strict=True):
                _tag(axes, combo.rpartition("@")[2], point, line.get_color())
        axes.axhline(summaries["default"]["hota"], color=_INK, linestyle="--", label="the agent")
        axes.axvline(fps, color=_INK, linestyle=":", label=f"budget, {fps:g} fps")
        axes.set(xlabel=f"frames a second that it could reach on {outcome.profile.title}", ylabel="streaming HOTA")
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.08)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return svg.getvalue()


def cost_against_accuracy(choice: Choice) -> bytes:
    priced = [(board, (board.profile.cost, board.hota)) for board in choice.by_cost if board.profile.cost is not None]
    svg = io.BytesIO()
    with _drawing(svg, 10, 3.4) as axes:
        front = np.reshape([point for board, point in priced if choice.on_front(board)], (-1, 2))
        axes.step(*front.T, where="post", color=_FAINT, linewidth=2, label="Pareto front")
        for board, point in priced:
            axes.plot(
                *point, "o", markersize=8, color=_ACCENT, fillstyle="none" if choice.violations(board) else "full"
            )
            _tag(axes, board.profile.title, point, _INK)
        axes.plot([], [], "o", color=_ACCENT, label="meets the constraints")
        axes.plot([], [], "o", color=_ACCENT, fillstyle="none", label="misses one")
        axes.set(xlabel="cost", ylabel="streaming HOTA")
        axes.margins(0.2)
        axes.set_xlim(left=0)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return svg.getvalue()


def _tag(axes: Axes, text: str, point: tuple[float, float], colour: object) -> None:
    axes.annotate(text, point, xytext=(5, 6), textcoords="offset points", fontsize=8, color=colour)


@contextlib.contextmanager
def _drawing(svg: io.BytesIO, width: float, height: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        yield figure.add_subplot()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
