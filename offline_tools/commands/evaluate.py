"""`sceneshift-design evaluate`."""

import argparse
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from agent.artifact.content import Artifact
from agent.artifact.file import bundled_artifact, load_artifact
from agent.storage import check_writable
from offline_tools.commands.arguments import FPS, PROFILE_HELP, add_shared
from offline_tools.datasets.sequence import open_sequences
from offline_tools.design.design import Options, design
from offline_tools.detectors import choose_families
from offline_tools.evaluation.outcome import Outcome
from offline_tools.evaluation.policies import Trial
from offline_tools.evaluation.slowdown import Slowdown
from offline_tools.evaluation.splits import halves, leave_one_out
from offline_tools.profiles import choose_profile, completed, profile_notes
from offline_tools.report.findings import Findings, on_shipped_boards, score_trials
from offline_tools.report.portraits import portraits
from offline_tools.sweep.recording import Recording, footage_notes
from offline_tools.sweep.sweep import sweep

log = logging.getLogger(__name__)

_SPLITS = {"leave-one-out": leave_one_out, "halves": halves}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--artifact", type=Path, metavar="FILE", help="default: the bundled one")
    add("--profile", metavar="P.json", help=f"{PROFILE_HELP} (default: the artifact's)")
    add("--slowdown", default="1", metavar="K", help="a factor on every latency, or a schedule such as 1,4,10,1")
    add("--fps", type=FPS, metavar="N", help="the budget (default: the artifact's)")
    add("--split", choices=_SPLITS, help="design afresh with the artifact's detectors, never on the scored frames")
    add("--detectors", metavar="A,B", help="design afresh with these, named as for `compile`")
    add("--json", action="store_true", help="for programs")
    add_shared(parser)


def run(args: argparse.Namespace) -> None:
    slowdown = Slowdown.parse(args.slowdown)
    if args.report:
        check_writable(args.report)
    given = load_artifact(args.artifact or bundled_artifact()).artifact
    families = choose_families(args.detectors) if args.detectors else given.families
    if args.profile:
        profile = choose_profile(args.profile, families, args.threads)
    else:
        profile = completed(given.profile.on_threads(args.threads or given.profile.threads), families)
    sequences = open_sequences(args.sequences, need_people=False)
    recordings = sweep(sequences, families, args.scheduler)

    def redesign(footage: Sequence[Recording]) -> Artifact:
        return design(footage, families, profile, Options(given.fps, rank=given.scene.rank, window=given.scene.window))

    if args.split:
        pairs = list(_SPLITS[args.split](recordings, redesign))
    else:
        artifact = redesign(recordings) if args.detectors else given
        pairs = [(recording, artifact) for recording in recordings]
    trials = [Trial(recording, used, profile=profile, slowdown=slowdown, fps=args.fps) for recording, used in pairs]
    outcome = Outcome(profile, slowdown, args.split, trials, score_trials(trials))
    print(json.dumps(outcome.as_json()) if args.json else outcome.as_text(), flush=True)
    for note in [*profile_notes(profile), *footage_notes(recordings)]:
        log.info("note: %s", note)
    if args.report:
        shown = pairs[0][1]
        boards = on_shipped_boards(trials, profile, args.fps)
        Findings(shown, portraits(shown.scene, sequences, recordings), outcome, boards).write(args.report)
