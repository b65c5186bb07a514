"""`sceneshift-design compile`."""

import argparse
import logging
import shlex
from pathlib import Path

from sceneshift.artifact.content import Artifact
from sceneshift.artifact.file import pack, unpack
from sceneshift.selection.settings import DEFAULT_EFFORT
from sceneshift.system.storage import check_writable, write_atomically
from sceneshift.values.family import Family
from sceneshift.values.words import counted
from sceneshift_design.commands.arguments import AUTO, FPS, PROFILE_HELP, add_shared, auto_or_between, between
from sceneshift_design.datasets.sequence import Sequence, open_sequences
from sceneshift_design.design.compiler import Compiler, with_notes
from sceneshift_design.design.design import Options
from sceneshift_design.design.fallback import bundled_design_for, combos_worth_keeping, with_fallback
from sceneshift_design.design.validation import Pairs
from sceneshift_design.detectors import DETECTORS_HELP, check_deployable, choose_families
from sceneshift_design.evaluation.outcome import Outcome
from sceneshift_design.evaluation.policies import Trial
from sceneshift_design.evaluation.splits import BOTH_HALVES, UNTRAINED
from sceneshift_design.profiles import choose_profile
from sceneshift_design.report.file import write_report
from sceneshift_design.report.findings import Findings
from sceneshift_design.specialists.specialiser import Specialised, Specialiser
from sceneshift_design.sweep import cache
from sceneshift_design.sweep.combos import runnable
from sceneshift_design.sweep.recording import Recording
from sceneshift_design.sweep.stretches import MOST_FRAMES, STRETCH_FRAMES, choose_stretches, stated_length
from sceneshift_design.sweep.sweep import sweep, sweep_stretches
from sceneshift_design.verdict.verdict import Verdict

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="SITE.ssa", help="the artifact to write")
    add("--profile", metavar="P.json", help=f"{PROFILE_HELP} (default: time this machine)")
    add("--fps", type=FPS, default=Options.fps, metavar="N", help="the artifact's default budget (default: 10)")
    auto = f"or {AUTO} to cross-validate (default: %(default)s)"
    add("--scenarios", type=auto_or_between(1, 200), default=Options.scenarios, metavar="N", help=f"how many, {auto}")
    add("--rank", type=auto_or_between(1, 50), default=Options.rank, metavar="N", help=f"of their subspaces, {auto}")
    add("--detectors", metavar="A,B", help=DETECTORS_HELP)
    least = "the lowest overall threshold for a general detector, if little in the footage could fool one"
    add("--least-threshold", type=between(float, 0, 1), default=Options.least_threshold, metavar="SCORE", help=least)
    add("--keep-all", action="store_true", help="keep the combos that win at no speed on this footage")
    add("--no-fallback", action="store_true", help="leave out the bundled artifact's choices for unfamiliar scenes")
    minutes = "train a small detector for each kind of scene in the footage, for this long in all"
    add("--specialise", "--specialize", type=between(float, 0.01, 10_000), metavar="MINUTES", help=minutes)
    most = "of longer footage, design on stretches with this many frames in all (default: %(default)s)"
    add("--frames", type=between(int, STRETCH_FRAMES, 10**9), default=MOST_FRAMES, metavar="N", help=most)
    add_shared(parser)


@cache.limited()
def run(args: argparse.Namespace) -> None:
    for path in filter(None, (args.output, args.report)):
        check_writable(path)
    families = choose_families(args.detectors)
    check_deployable(families)
    profile = choose_profile(args.profile, families, args.threads)
    bundled = None if args.no_fallback else bundled_design_for(families)
    whole = [family.name for family in families if args.detectors or args.keep_all]
    compiler = Compiler(families, profile, [*whole, *combos_worth_keeping(bundled)])
    specialiser = Specialiser(compiler, args.specialise, args.scheduler) if args.specialise else None
    sequences = open_sequences(args.sequences)
    sequences, recordings, sampling = _swept(sequences, families, args)
    sizes = {"scenarios": args.scenarios, "rank": args.rank}
    given = {field: value for field, value in sizes.items() if value != AUTO}
    options = Options(args.fps, least_threshold=args.least_threshold, colour=bundled is not None, **given)
    tune = [field for field in sizes if sizes[field] == AUTO]
    specialised = specialiser(sequences, recordings, compiler.tuned(recordings, options, tune)) if specialiser else None
    if specialised and specialised.artifact:
        artifact, pairs = with_notes(specialised.artifact, compiler.caveats(specialised.artifact, recordings)), Pairs()
    else:
        artifact, pairs = compiler.compile(recordings, options, tune)
    artifact = with_notes(artifact, [*sampling, *(specialised.notes if specialised else ())])
    artifact = with_fallback(artifact, bundled) if bundled else artifact
    content = pack(artifact)
    write_atomically(args.output, content)
    for note in artifact.provenance.notes:
        log.info("note: %s", note)
    scenarios, combos = counted(len(artifact.scene.scenarios), "scenario"), counted(len(artifact.combos), "combo")
    counts = f"{scenarios}, {combos}, for {profile.title}"
    log.info("wrote %s: id %s, %.2f MB, %s", args.output, unpack(content).id, len(content) / 1e6, counts)
    if not args.report:
        check = f"sceneshift-design evaluate FOOTAGE --artifact {shlex.quote(str(args.output))} --against bundled"
        log.info("to learn whether it is better than the bundled artifact, run `%s` on other footage", check)
        return
    if specialised and specialised.artifact:
        outcome = _untrained(artifact, specialised, args.scheduler)
    else:
        trials = [Trial(*pair, effort=DEFAULT_EFFORT) for pair in pairs or [(each, artifact) for each in recordings]]
        outcome = Outcome.of(sequences, recordings, trials, BOTH_HALVES if pairs else None)
    verdict = Verdict.against_bundled(args.output.name, args.output, outcome)
    write_report(args.report, Findings.of(artifact, sequences, recordings, outcome, verdict))
    log.info("\n%s", verdict.as_text())


def _untrained(artifact: Artifact, specialised: Specialised, scheduler: str | None) -> Outcome:
    """On the stretches that no specialist has learnt."""
    sequences = [sequence for sequence, _, _ in specialised.held_out]
    whole = sweep(sequences, artifact.families, scheduler)
    parts = [recording.part(*span) for recording, (_, *span) in zip(whole, specialised.held_out, strict=True)]
    return Outcome(sequences, [Trial(part, artifact, effort=DEFAULT_EFFORT) for part in parts], UNTRAINED)


def _swept(
    sequences: list[Sequence], families: list[Family], args: argparse.Namespace
) -> tuple[list[Sequence], list[Recording], list[str]]:
    """Each recording's sequence, the recordings, and a note if they are only stretches."""
    frames = sum(map(stated_length, sequences))
    # A specialist learns from every frame, and recorded detections are read whole.
    if frames <= args.frames or args.specialise or len(runnable(families)) < len(families):
        return sequences, sweep(sequences, families, args.scheduler), []
    swept = sweep_stretches(choose_stretches(sequences, args.frames), families, args.scheduler)
    used = sum(recording.length for _, recording in swept)
    note = f"designed on {len(swept)} stretches, with {used:,} of the {frames:,} frames; --frames takes more"
    return [sequence for sequence, _ in swept], [recording for _, recording in swept], [note]
