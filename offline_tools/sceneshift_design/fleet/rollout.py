"""The order in which a fleet gets a command: a few devices first, and the rest only if those pass their trial."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from sceneshift_design.fleet.delivery import Command, Delivery
from sceneshift_design.fleet.exchange import Report, run_exchanges
from sceneshift_design.fleet.session import Session


def roll_out(session: Session, commands: Mapping[str, Command], *, first: int, whole_trial: bool) -> Iterator[Report]:
    """An offline device proves nothing, so the next one takes its place among the first, and it goes with the rest."""

    def deliver(devices: Iterable[str], *, whole_trial: bool, may_park: bool) -> Iterator[Report]:
        deliveries = [Delivery(session, d, commands[d], whole_trial=whole_trial, may_park=may_park) for d in devices]
        return run_exchanges(session, deliveries)

    untried, passed = iter(commands), 0
    offline: list[Report] = []
    failed: list[str] = []
    while not failed and (stage := list(itertools.islice(untried, first - passed))):
        for report in deliver(stage, whole_trial=True, may_park=False):
            if report.outcome == "offline" and not report.bytes:
                offline.append(report)
                continue
            passed += report.succeeded
            failed += [] if report.succeeded else [report.device]
            yield report
    rest = [*untried, *(report.device for report in offline)]
    if failed:
        yield from (Report(device, "held_back", f"{', '.join(failed)} did not pass") for device in rest)
    elif first and not passed:
        yield from offline
    else:
        yield from deliver(rest, whole_trial=whole_trial, may_park=True)
