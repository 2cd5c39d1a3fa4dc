"""Runs a capture's trials, several at a time."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from evaluation.contracts import Case
from evaluation.traces import Trace
from evaluation.workflows.trial import Trials


def run_all(
    trials: Trials,
    todo: list[tuple[Case, int]],
    concurrency: int,
    record: Callable[[Trace], None],
    sync: Callable[[], None],
) -> None:
    """Daemon threads rather than a pool, which would make Ctrl-C wait for the agent."""
    waiting: SimpleQueue[tuple[Case, int] | None] = SimpleQueue()
    for job in (*todo, *[None] * min(concurrency, len(todo))):
        waiting.put(job)
    turn = threading.Lock()
    failures: list[BaseException] = []
    over = threading.Event()
    left = len(todo)

    def work() -> None:
        nonlocal left
        try:
            for case, trial in iter(waiting.get, None):
                if trials.stopping.is_set():
                    return
                trace = trials.run(case, trial)
                with turn:
                    if trials.stopping.is_set():
                        return
                    record(trace)
                    left -= 1
                    if not left:
                        over.set()
        except BaseException as error:
            failures.append(error)
            trials.stopping.set()
            over.set()

    try:
        for _ in range(min(concurrency, len(todo))):
            threading.Thread(target=work, daemon=True).start()
        while todo and not over.wait(0.2):  # Waking lets Ctrl-C through on every system.
            sync()
    finally:
        with turn:  # Let a record that is being written end first.
            trials.stopping.set()
    if failures:
        raise failures[0]
    sync()
