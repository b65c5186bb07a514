"""`python -m benchmarks.metered run …` is `sceneshift run …`, and ends by printing where its CPU time went."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from sceneshift.commands.console import quieten_libraries


def main() -> None:
    quieten_libraries()
    from sceneshift.capture.reading import _VideoReader
    from sceneshift.commands import cli
    from sceneshift.detectors.hog import Hog
    from sceneshift.detectors.stride import Stride
    from sceneshift.runtime.loop import Service

    spent = {"all": 0.0, "inference": 0.0, "decoding": 0.0}
    running = False

    def meter(owner: type, method: str, part: str, clock: Callable[[], float] = time.thread_time) -> None:
        original = getattr(owner, method)

        def metered(*arguments: Any) -> Any:
            nonlocal running
            running |= part == "all"  # start-up is measured apart
            began = clock()
            try:
                return original(*arguments)
            finally:
                spent[part] += (clock() - began) * running

        setattr(owner, method, metered)

    meter(Service, "run", "all", time.process_time)
    for detector in (Stride, Hog):
        meter(detector, "__call__", "inference")
    for step in ("advance", "image"):
        meter(_VideoReader, step, "decoding")
    code = cli.main()
    spent["own"] = spent.pop("all") - spent["inference"] - spent["decoding"]
    print(json.dumps(spent), file=sys.stderr)
    sys.exit(code)


if __name__ == "__main__":
    main()
