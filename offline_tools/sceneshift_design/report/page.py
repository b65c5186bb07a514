"""Findings as HTML. Pictures are embedded, and every name is escaped."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup

from sceneshift.artifact.description import describe_content, scenarios_of
from sceneshift_design.design.validation import is_expectation
from sceneshift_design.evaluation.terms import COLUMNS, HEADLINE, POLICIES
from sceneshift_design.report import plots
from sceneshift_design.report.findings import Findings
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.verdict.basis import board_of, in_brief
from sceneshift_design.verdict.sentences import listed

_MOST_PLOTS = 24
_POLICIES = ("default", "best fixed", "nearest", "hindsight")
_COLUMNS = (*HEADLINE, "switches")
_WORST_SHOWN = 25  # points behind a scenario's best at which the heat map is darkest


def render(findings: Findings) -> str:
    outcome, artifact = findings.outcome, findings.artifact
    combos = [combo.name for combo in outcome.trials[0].artifact.combos]
    selected = sorted({combo for scores in outcome.scores for combo in scores["default"].combo_per_window})
    fps = outcome.trials[0].fps
    runs = sorted(zip(outcome.trials, outcome.scores, strict=True), key=lambda run: _place(run[0].recording))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sceneshift_design.report", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["embedded"] = lambda content, kind: (
        f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    )
    environment.filters |= {"with_code": _with_code, "styled": format}
    contest, priced = findings.verdict.contest, [board for board in findings.boards if board.profile.cost is not None]
    description = describe_content(artifact)
    return environment.get_template("page.html").render(
        artifact=description,
        designed_for=artifact.profile.name,
        design_footage=listed([each.name for each in artifact.provenance.footage] or ["not named"]),
        outcome=outcome,
        fps=fps,
        verdict=findings.verdict,
        sides=[contest.ours] if contest.identical else [contest.ours, contest.theirs],
        footage=in_brief(outcome),
        board=board_of(outcome),
        policies=[(*POLICIES[name], outcome.summaries[name]) for name in _POLICIES],
        columns={key: COLUMNS[key] for key in _COLUMNS},
        portraits=findings.portraits,
        heat=_heat,
        scenarios_of=scenarios_of,
        windows=[
            (_title(trial.recording), plots.misses_per_window(scores, combos, selected))
            for trial, scores in runs[:_MOST_PLOTS]
        ],
        unplotted=max(len(runs) - _MOST_PLOTS, 0),
        speed=plots.accuracy_against_speed(outcome, combos, fps),
        # The page measures switching itself, and two figures for it would only puzzle.
        notes=[note for note in artifact.provenance.notes if not is_expectation(note)],
        choice=findings.choice,
        boards=findings.boards,
        prices=plots.cost_against_accuracy(priced) if priced else None,
    )


def _with_code(text: str) -> Markup:
    """Commands stand between backticks."""
    return Markup().join(_code(part) if index % 2 else part for index, part in enumerate(text.split("`")))


def _code(command: str) -> Markup:
    """A span for each word, or a browser would break the line between a flag's dashes and its name."""
    words = (Markup("<span>{}</span>").format(word) for word in command.split(" "))
    return Markup("<code>{}</code>").format(Markup(" ").join(words))


def _heat(scenario: dict[str, Any], combo: str) -> str:
    """Scenarios differ in difficulty far more than combos do, so each column is shaded from its own best."""
    behind = min((scenario["errors"][combo] - min(scenario["errors"].values())) / _WORST_SHOWN, 1) ** 0.7
    return f"hsl(24 90% {98 - 42 * behind:.0f}%)"


def _place(recording: Recording) -> tuple[str, int]:
    return recording.name, recording.whole[1].start if recording.whole else 0


def _title(recording: Recording) -> str:
    name, start = _place(recording)
    return f"{name}, frames {start + 1} to {start + recording.length}"
