"""Runs every module here that has `run(shared) -> Iterator[Figure]`, or those named."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from sceneshift.commands.console import quieten_libraries


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
    parser = argparse.ArgumentParser()
    parser.add_argument("--shared", type=Path, required=True, help="the reference data and measuring tools")
    parser.add_argument("--peers", required=True, help="the Python that runs those tools")
    parser.add_argument("only", nargs="*", metavar="PART")
    args = parser.parse_args()
    if not (args.shared / "sequences").is_dir():
        parser.error(f"{args.shared} holds no sequences; point SHARED at the reference data")
    if unknown := set(args.only) - set(names):
        parser.error(f"no such part: {', '.join(unknown)}")
    quieten_libraries()
    os.environ["PEERS_PYTHON"] = args.peers
    for name in args.only or names:
        module = importlib.import_module(f"benchmarks.{name}")
        if hasattr(module, "run"):
            print(f"\n{name}: {str(module.__doc__).splitlines()[0]}")
            for figure in module.run(args.shared.resolve()):
                print(figure, flush=True)


main()
