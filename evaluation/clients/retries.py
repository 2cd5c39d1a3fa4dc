"""Which outages get another try, and after how long."""

import random
from collections.abc import Callable

from evaluation.errors import InfraError

_LONGEST_PAUSE_S = 120.0


def waited_out(outage: InfraError | None, retry: int, wait: Callable[[float], object]) -> bool:
    """Pause before a retry, counted from 0, and say whether to make it.

    `wait` is `time.sleep`, or the `wait` of an event that calls the retry off.
    """
    if not (outage and outage.retryable):
        return False
    pause = outage.retry_after_s or 0.5 * 2 ** min(retry, 6) * random.uniform(1, 1.25)
    return pause <= _LONGEST_PAUSE_S and not wait(pause)
