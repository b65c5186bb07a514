"""`sceneshift-design models`."""

import argparse
import json
import shlex
from pathlib import Path

import msgspec

from sceneshift.errors import BadInput
from sceneshift.system.storage import write_atomically
from sceneshift_design.catalogue import Entry, bundled_catalogue, download, read_catalogue


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="download these (default: list the catalogue)")
    add("-o", "--output", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    add("--catalogue", type=Path, metavar="FILE", help="a catalogue of your own, such as one that names a mirror")
    add("--json", action="store_true", help="list for programs")


def run(args: argparse.Namespace) -> None:
    catalogue = read_catalogue(args.catalogue or bundled_catalogue())
    if unknown := [name for name in args.names if name not in catalogue]:
        raise BadInput(f"no model {unknown[0]!r} in the catalogue; there are {', '.join(catalogue)}")
    if args.json and args.names:
        raise BadInput("--json goes with the list, not with a download")
    if args.json:
        print(json.dumps([{"name": name} | msgspec.to_builtins(entry) for name, entry in catalogue.items()]))
    elif not args.names:
        print(*(_listed(name, entry) for name, entry in catalogue.items()), sep="\n\n", end="\n\n")
        print("Download one with `sceneshift-design models NAME`.")
    for name in args.names:
        _fetch(name, catalogue[name], args.output)


def _listed(name: str, entry: Entry) -> str:
    lines = [f"{name}: {entry.summary} ({entry.licence})", entry.url, f"SHA-256 {entry.sha256}", entry.note]
    return "\n  ".join(filter(None, lines))


def _fetch(name: str, entry: Entry, folder: Path) -> None:
    model = download(name, entry, folder)
    if entry.note:
        print(f"{model} ({entry.licence}). {entry.note}")
        return
    description = folder / f"{name}.toml"
    if not description.exists():
        write_atomically(description, f'model = "{model.name}"\nperson_class = 0\n'.encode())
    print(f"{model} ({entry.licence}). Use it with --detectors {shlex.quote(str(description))}")
