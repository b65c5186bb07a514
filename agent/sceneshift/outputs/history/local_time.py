"""Quarters of an hour, hours and days on the device's own clock.

Every time zone is a whole number of quarters from UTC, and changes by such a number. So a period is a run of buckets,
and is found by reading the clock at each: no arithmetic assumes that a day has 24 hours or a midnight.
"""

import time
from datetime import datetime
from typing import Literal, get_args

from sceneshift.outputs.history.figures import BUCKET_SECONDS, bucket_start

By = Literal["quarter", "hour", "day"]
PERIODS: tuple[By, ...] = get_args(By)


def period_start(moment: float, by: By) -> int:
    return _last_of_run(bucket_start(moment), by, -BUCKET_SECONDS)


def period_end(moment: float, by: By) -> int:
    return _last_of_run(bucket_start(moment), by, BUCKET_SECONDS) + BUCKET_SECONDS


def local_text(moment: float) -> str:
    """ISO 8601 with the offset from UTC, which tells the two passes of a repeated hour apart."""
    return datetime.fromtimestamp(moment).astimezone().isoformat()


def _last_of_run(start: int, by: By, step: int) -> int:
    period = _period_of(start, by)
    while _period_of(start + step, by) == period:
        start += step
    return start


def _period_of(start: int, by: By) -> object:
    clock = time.localtime(start)
    return {"quarter": start, "hour": (clock.tm_hour, clock.tm_gmtoff), "day": clock.tm_yday}[by]
