"""`sceneshift-design evaluate`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from agent.artifact.content import Artifact
from agent.artifact.file import bundled_artifact, load_artifact
from offline_tools.commands.arguments import FPS
from offline_tools.datasets.sequence import open_sequences
from offline_tools.design.design import Options, design
from offline_tools.evaluation.outcome import Outcome
from offline_tools.evaluation.policies import Trial, score_everything
from offline_tools.evaluation.slowdown import Slowdown
from offline_tools.evaluation.splits import halves, leave_one_out
from offline_tools.profiles import choose_profile
from offline_tools.sweep.recording import Recording
from offline_tools.sweep.sweep import sweep

_SPLITS = {"leave-one-out": leave_one_out, "halves": halves}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sequences", nargs="+", type=Path, metavar="SEQUENCE", help="a folder with gt/gt.txt and img1/ or one video")
    add("--artifact", type=Path, metavar="FILE", help="default: the bundled one")
    add("--profile", metavar="P.json", help="the platform to simulate (default: the artifact's)")
    add("--slowdown", default="1", metavar="K", help="a factor on every latency, or a schedule such as 1,4,10,1")
    add("--fps", type=FPS, metavar="N", help="the budget (default: the artifact's)")
    add("--split", choices=_SPLITS, help="design afresh with the artifact's detectors, never on the scored frames")
    add("--json", action="store_true", help="for programs")


def run(args: argparse.Namespace) -> None:
    slowdown = Slowdown.parse(args.slowdown)
    artifact = load_artifact(args.artifact or bundled_artifact()).artifact
    sequences = open_sequences(args.sequences)
    profile = choose_profile(args.profile, artifact.families) if args.profile else artifact.profile
    recordings = sweep(sequences, artifact.families)

    def redesign(footage: Sequence[Recording]) -> Artifact:
        options = Options(artifact.fps, rank=artifact.scene.rank, window=artifact.scene.window)
        return design(footage, artifact.families, profile, options)

    pairs = _SPLITS[args.split](recordings, redesign) if args.split else ((r, artifact) for r in recordings)
    trials = [Trial(recording, used, profile=profile, slowdown=slowdown, fps=args.fps) for recording, used in pairs]
    scores = [
        score_everything(trial)
        for trial in tqdm(trials, desc="scoring", unit="sequence", delay=1, disable=None, leave=False)
    ]
    outcome = Outcome(profile, slowdown, args.split, trials, scores)
    print(json.dumps(outcome.as_json()) if args.json else outcome.as_text())
