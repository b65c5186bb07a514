"""What both commands share: subcommands that are imported only when used, logging, and exit codes."""

import argparse
import errno
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from sceneshift.errors import BadInput
from sceneshift.release import RELEASE
from sceneshift.system.signals import ExitAtOnce

Commands = Mapping[str, tuple[str, str]]
"""Name to module and summary. The module has `configure(parser)` and `run(args)`, which may return an exit code."""

_PATH_ERRORS = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.EACCES, errno.ENAMETOOLONG, errno.ELOOP, errno.EROFS)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message} (see {self.prog} --help)")


def dispatch(
    program: str,
    commands: Commands,
    arguments: Sequence[str] | None,
    add_common: Callable[[argparse.ArgumentParser], None] = lambda _: None,
) -> int:
    quieten_libraries()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        with ExitAtOnce():
            args = _parse(program, commands, sys.argv[1:] if arguments is None else arguments, add_common)
        return int(args.run_command(args) or 0)
    except BadInput as error:
        return _complain(program, str(error), 2)
    except BrokenPipeError:
        # The reader of our output has had enough; keep Python from trying to flush to it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _complain(program, cause, 2 if error.errno in _PATH_ERRORS else 1)
    except KeyboardInterrupt:
        return _complain(program, "interrupted", 0)
    finally:
        try:
            sys.stderr.flush()
        except OSError:  # its terminal has gone, and Python would exit 120 on failing to flush it
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _parse(
    program: str, commands: Commands, arguments: Sequence[str], add_common: Callable[[argparse.ArgumentParser], None]
) -> argparse.Namespace:
    parser = _Parser(prog=program)
    parser.add_argument("--version", action="version", version=f"{program} {RELEASE}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, summary) in commands.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            module = importlib.import_module(module_name)
            module.configure(subparser)
            add_common(subparser)
            subparser.set_defaults(run_command=module.run)
    return parser.parse_args(arguments)


def quieten_libraries() -> None:
    """These are read when the libraries load. Idle BLAS threads spin, and would fight the detector for cores."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Else OpenCV opens one stream at a time, and a camera that does not answer keeps all the others from connecting.
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
    # JetPack 6 has no other Python, so its users can do nothing about this.
    warnings.filterwarnings("ignore", "ai-edge-litert support for Python 3.10", FutureWarning)


def _complain(program: str, cause: str, code: int) -> int:
    print(f"{program}: {' '.join(cause.split())}", file=sys.stderr)
    return code
