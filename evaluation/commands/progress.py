"""A progress bar with the time left; in a log, a line now and then instead."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from evaluation.commands.base import note

_LOG_EVERY_S = 15

Advance = Callable[[int, int], None]


@contextmanager
def progress(label: str) -> Iterator[Advance]:
    """Gives a function to call with (done, total)."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _log_lines(label)
        return
    columns = (
        label,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        "left",
    )
    # Runs can take minutes each, so the estimate has to look far back.
    with bars.Progress(*columns, console=console, speed_estimate_period=86_400) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _log_lines(label: str) -> Advance:
    started = logged = time.monotonic()

    def advance(done: int, total: int) -> None:
        nonlocal logged
        now = time.monotonic()
        if done and now - logged >= _LOG_EVERY_S:
            logged = now
            left = timedelta(seconds=round((now - started) / done * (total - done)))
            note(f"{label} {done}/{total}, {left} left")

    return advance
