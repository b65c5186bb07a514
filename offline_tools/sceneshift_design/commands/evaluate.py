"""`sceneshift-design evaluate`."""

import argparse
import json
import logging
from collections import abc
from pathlib import Path
from typing import get_args

from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import bundled_artifact, load_artifact, read_envelope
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
from sceneshift_design.report.findings import Findings
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.recording import Recording, footage_notes
from sceneshift_design.sweep.sweep import sweep
from sceneshift_design.verdict.basis import measured_on
from sceneshift_design.verdict.standing import BUNDLED, Standing
from sceneshift_design.verdict.verdict import Verdict, basis_text

log = logging.getLogger(__name__)

_BUNDLED = "bundled"
_SPLITS = {"leave-one-out": leave_one_out, "halves": halves}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--artifact", type=Path, action="append", metavar="FILE", help="repeat to compare (default: the bundled one)")
    add("--against", metavar="FILE", help=f"give a verdict against this artifact, or `{_BUNDLED}`")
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
    if (len(files) > 1 and args.report) or (args.detectors and (len(files) > 1 or args.against)):
        raise BadInput("--report and --detectors take one --artifact, and --detectors takes no --against")
    if args.against:
        files = [*files, bundled_artifact() if args.against == _BUNDLED else Path(args.against)]
    if args.report:
        check_writable(args.report)
    loaded = [load_artifact(file) for file in files]
    first = loaded[0].artifact
    sequences = open_sequences(args.sequences, need_people=False)
    entries, notes, swept = [], [], []
    for file, each in zip(files, loaded, strict=True):
        outcome, recordings = _evaluate(each.artifact, first, sequences, slowdown, args)
        entries.append(Entry(file, each.id, outcome))
        swept.append(recordings)
        notes += [*profile_notes(outcome.profile), *footage_notes(recordings)]
    sides = _standings(entries, args)
    verdict = _verdict(entries, sides, args)
    _print(Ranking(entries, args.fps or first.fps), sides, verdict, as_json=args.json)
    for note in dict.fromkeys(notes):
        log.info("note: %s", note)
    if args.report and verdict:
        outcome = entries[0].outcome
        write_report(args.report, Findings.judged(outcome.trials[0].artifact, sequences, swept[0], outcome, verdict))


def _standings(entries: list[Entry], args: argparse.Namespace) -> list[Standing]:
    bundled, standings = read_envelope(bundled_artifact()).id, []
    for entry in entries:
        has_namesake = any(other.file != entry.file and other.file.name == entry.file.name for other in entries)
        own_name = str(entry.file) if has_namesake else entry.file.name
        name, file = (BUNDLED, None) if entry.id == bundled else (own_name, entry.file)
        if args.split or args.detectors:
            name, file = f"a fresh design with {args.detectors or 'the detectors of ' + name}", None
        standings.append(Standing.of(name, file, entry.outcome))
    return standings


def _verdict(entries: list[Entry], sides: list[Standing], args: argparse.Namespace) -> Verdict | None:
    """On the best of those named by --artifact. A report always has one, by default against the bundled artifact."""
    if args.against:
        best = max(range(len(sides) - 1), key=lambda index: (not sides[index].too_slow, sides[index].summary["hota"]))
        return Verdict.of(entries[best].outcome, sides[best], sides[-1], identical=entries[best].id == entries[-1].id)
    if not args.report:
        return None
    outcome, is_bundled = entries[0].outcome, sides[0].name == BUNDLED
    return Verdict.of(outcome, sides[0], sides[0] if is_bundled else Standing.of_bundled(outcome), identical=is_bundled)


def _print(ranking: Ranking, sides: list[Standing], verdict: Verdict | None, *, as_json: bool) -> None:
    outcome = ranking.entries[0].outcome
    tables = ranking if len(ranking.entries) > 1 else outcome
    if as_json:
        print(json.dumps(tables.as_json() | ({"verdict": verdict.as_json()} if verdict else {})), flush=True)
        return
    basis = verdict.measured_on if verdict and len(sides) == 1 else measured_on(outcome, sides)
    parts = [basis_text(basis), tables.as_text()]
    if verdict:
        parts.insert(0, "\n".join(verdict.sentences))
    elif tables is ranking:
        parts.append(f"Best here: {ranking.best.file}. Name one with --against to learn whether chance explains that.")
    elif sides[0].file:
        parts.append(f"Add --against {_BUNDLED} to learn whether this is better than the bundled artifact.")
    print("\n\n".join(parts), flush=True)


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
    return Outcome(sequences, trials, args.split), recordings
