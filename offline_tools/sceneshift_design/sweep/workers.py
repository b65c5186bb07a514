"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import contextlib
import importlib
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from typing import TypeVar

from joblib.externals import loky

from sceneshift.commands.console import quieten_libraries
from sceneshift.errors import BadInput

Job = TypeVar("Job")
Done = TypeVar("Done")

_CONNECT_SECONDS = 10


def run_jobs(
    work: Callable[[Job], Done], jobs: Sequence[Job], scheduler: str | None = None
) -> Iterator[tuple[Job, Done]]:
    """In the order they finish. Only a few are handed out at a time, so results never pile up in memory."""
    cores = min(loky.cpu_count(), len(jobs))
    if not jobs or (cores == 1 and not scheduler):
        yield from ((job, work(job)) for job in jobs)
        return
    with _cluster(scheduler) if scheduler else _processes(cores) as (executor, slots):
        waiting = iter(jobs)
        running = {executor.submit(work, job): job for job in itertools.islice(waiting, 2 * slots)}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
                running |= {executor.submit(work, job): job for job in itertools.islice(waiting, 1)}


def worker_count(scheduler: str | None) -> int:
    """How many jobs `run_jobs` can run at once."""
    if not scheduler:
        return int(loky.cpu_count())
    with _cluster(scheduler) as (_, slots):
        return slots


@contextlib.contextmanager
def _processes(count: int) -> Iterator[tuple[Executor, int]]:
    quieten_libraries()
    pool = loky.ProcessPoolExecutor(count, initializer=_follow, initargs=(os.getpid(),))
    try:
        yield pool, count
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive one that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        distributed = importlib.import_module("distributed")
    except ModuleNotFoundError as error:
        raise BadInput('--scheduler needs the cluster extra: pip install ".[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TimeoutError) as error:
        raise BadInput(f"no Dask scheduler with a worker answers at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
