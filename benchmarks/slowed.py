"""`python -m benchmarks.slowed K run …` is `sceneshift run …` on one worker, with its pipelines K times slower.

Each step is stretched to K times its CPU time by sleeping. Decoding is not slowed, as it is free in a replay.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sceneshift.commands.console import quieten_libraries


def stretched(work: Callable[..., Any], factor: float) -> Callable[..., Any]:
    def slowly(*arguments: Any) -> Any:
        began, cpu = time.monotonic(), time.thread_time()
        answer = work(*arguments)
        time.sleep(max(began + factor * (time.thread_time() - cpu) - time.monotonic(), 0))
        return replace(answer, seconds=time.monotonic() - began) if hasattr(answer, "seconds") else answer

    return slowly


def main() -> None:
    quieten_libraries()
    from sceneshift.commands import cli
    from sceneshift.pipeline.pipeline import Pipeline
    from sceneshift.runner import runner
    from sceneshift.scene.analyser import SceneAnalyser
    from sceneshift.tracking.tracker import Tracker

    factor = float(sys.argv.pop(1))
    steps = ((runner.Runner, "run"), (Tracker, "update"), (SceneAnalyser, "add"), (Pipeline, "_thumbnail_of"))
    for owner, step in steps:
        setattr(owner, step, stretched(getattr(owner, step), factor))
    runner.workers_for = lambda cameras, settings: 1
    sys.exit(cli.main())


if __name__ == "__main__":
    main()
