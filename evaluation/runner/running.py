"""Runs a capture's trials, several at a time."""

import threading
from collections.abc import Generator, Iterable
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue

from evaluation.contracts import Case
from evaluation.runner.trial import Trials
from evaluation.traces import Trace

Job = tuple[Case, int]


def run_all(
    trials: Trials, todo: Iterable[Job], concurrency: int
) -> Generator[list[Trace], None, None]:
    """The runs that have ended since it was last asked; after a short wait, that may be none.

    A run's place goes to the next of `todo` only once the caller has dealt with it, so a killed
    capture loses no more runs than were under way.
    """
    jobs: SimpleQueue[Job | None] = SimpleQueue()
    ended: SimpleQueue[Trace | BaseException] = SimpleQueue()

    def work() -> None:
        for job in iter(jobs.get, None):
            try:
                ended.put(trials.run(*job))
            except BaseException as error:
                ended.put(error)

    todo, running, workers = iter(todo), 0, 0
    try:
        while True:
            for job in islice(todo, concurrency - running):
                jobs.put(job)
                running += 1
            for _ in range(running - workers):  # Not a pool, which would make Ctrl-C wait.
                threading.Thread(target=work, daemon=True).start()
                workers += 1
            if not running:
                return
            batch = []
            with suppress(Empty):  # Waking lets Ctrl-C through on every system.
                batch.append(ended.get(timeout=0.2))
            batch += [ended.get() for _ in range(ended.qsize())]
            running -= len(batch)
            yield [trace for trace in batch if isinstance(trace, Trace)]
            for error in batch:
                if isinstance(error, BaseException):
                    raise error
    finally:
        trials.stopping.set()
        for _ in range(workers):
            jobs.put(None)
