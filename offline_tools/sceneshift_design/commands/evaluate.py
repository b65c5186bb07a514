"""`sceneshift-design evaluate`."""

import argparse
import json
import logging
from collections import abc
from pathlib import Path
from typing import get_args

from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact
from sceneshift.errors import BadInput
from sceneshift.selection.effort import Effort
from sceneshift.selection.settings import DEFAULT_EFFORT
from sceneshift.system.storage import check_writable
from sceneshift_design.commands.arguments import FPS, PROFILE_HELP, add_shared
from sceneshift_design.datasets.sequence import Sequence, open_sequences
from sceneshift_design.design.design import Options, design
from sceneshift_design.detectors import choose_families
from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.ranking import Entry, Ranking
from sceneshift_design.evaluation.slowdown import Slowdown
from sceneshift_design.evaluation.splits import halves, leave_one_out
from sceneshift_design.profiles import choose_profile, completed, profile_notes
from sceneshift_design.report.file import write_report
from sceneshift_design.report.findings import Findings, on_shipped_boards, score_trials
from sceneshift_design.report.portraits import portraits
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording, footage_notes
from sceneshift_design.sweep.sweep import sweep

log = logging.getLogger(__name__)

_BUNDLED = "bundled"
_SPLITS = {"leave-one-out": leave_one_out, "halves": halves}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--artifact", type=Path, action="append", metavar="FILE", help="repeat to compare (default: the bundled one)")
    add("--against", metavar="FILE", help=f"an artifact to compare with, or `{_BUNDLED}`")
    add("--profile", metavar="P.json", help=f"{PROFILE_HELP} (default: the artifact's)")
    add("--slowdown", default="1", metavar="K", help="a factor on every latency, or a schedule such as 1,4,10,1")
    add("--fps", type=FPS, metavar="N", help="the budget (default: the artifact's)")
    add(
        "--effort",
        choices=get_args(Effort),
        default=DEFAULT_EFFORT,
        help="as for `sceneshift run` (default: %(default)s)",
    )
    add("--split", choices=_SPLITS, help="design afresh with the artifact's detectors, never on the scored frames")
    add("--detectors", metavar="A,B", help="design afresh with these, named as for `compile`")
    add("--json", action="store_true", help="for programs")
    add_shared(parser)


@cache.limited()
def run(args: argparse.Namespace) -> None:
    slowdown = Slowdown.parse(args.slowdown)
    files = args.artifact or [bundled_artifact()]
    if args.against:
        files.append(bundled_artifact() if args.against == _BUNDLED else Path(args.against))
    if len(files) > 1 and (args.report or args.detectors):
        raise BadInput("--report and --detectors take one --artifact; leave them out to compare several")
    if args.report:
        check_writable(args.report)
    loaded = [load_artifact(file) for file in files]
    first = loaded[0].artifact
    sequences = open_sequences(args.sequences, need_people=False)
    entries, notes = [], []
    for file, each in zip(files, loaded, strict=True):
        outcome, recordings = _evaluate(each.artifact, first, sequences, slowdown, args)
        entries.append(Entry(file, each.id, outcome))
        notes += [*profile_notes(outcome.profile), *footage_notes(recordings)]
    findings = Ranking(entries, args.fps or first.fps) if len(entries) > 1 else outcome
    print(json.dumps(findings.as_json()) if args.json else findings.as_text(), flush=True)
    for note in dict.fromkeys(notes):
        log.info("note: %s", note)
    if args.report:
        shown = outcome.trials[0].artifact
        boards = on_shipped_boards(outcome.trials, outcome.profile, args.fps)
        write_report(args.report, Findings(shown, portraits(shown.scene, sequences, recordings), outcome, boards))


def _evaluate(
    given: Artifact, first: Artifact, sequences: list[Sequence], slowdown: Slowdown, args: argparse.Namespace
) -> tuple[Outcome, list[Recording]]:
    """On the platform and budget of `first`, unless flags give them, so that only the artifacts differ."""
    if args.split and given.specialists:
        raise BadInput(
            "--split designs afresh, and the artifact's specialists may have learnt the scored frames; "
            "leave it out, and name footage that the artifact was not compiled from"
        )
    families = choose_families(args.detectors) if args.detectors else given.families
    if args.profile:
        profile = choose_profile(args.profile, families, args.threads)
    else:
        profile = completed(first.profile.on_threads(args.threads or first.profile.threads), families)
    recordings = sweep(sequences, families, args.scheduler)

    def redesign(footage: abc.Sequence[Recording]) -> Artifact:
        return design(footage, families, profile, Options(given.fps, rank=given.scene.rank, window=given.scene.window))

    if args.split:
        pairs = list(_SPLITS[args.split](recordings, redesign))
    else:
        artifact = redesign(recordings) if args.detectors else given
        pairs = [(recording, artifact) for recording in recordings]
    fps = args.fps or first.fps
    trials = [
        Trial(recording, used, profile=profile, slowdown=slowdown, fps=fps, effort=args.effort)
        for recording, used in pairs
    ]
    return Outcome(profile, slowdown, args.split, trials, score_trials(trials)), recordings
