"""Runs a capture's trials, several at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue

from evaluation.contracts import Case
from evaluation.runner.trial import Trials
from evaluation.traces import Trace

Record = Callable[[list[Trace]], None]


def run_all(
    trials: Trials,
    todo: list[tuple[Case, int]],
    concurrency: int,
    record: Record,
    sync: Callable[[], None],
) -> None:
    """Daemon threads rather than a pool, which would make Ctrl-C wait for the agent."""
    waiting: SimpleQueue[tuple[Case, int] | None] = SimpleQueue()
    for job in (*todo, *[None] * min(concurrency, len(todo))):
        waiting.put(job)
    failures: list[BaseException] = []
    over = threading.Event()
    left = len(todo)

    def record_and_count(traces: list[Trace]) -> None:
        nonlocal left
        record(traces)
        left -= len(traces)
        if not left:
            over.set()

    turns = _Turns(record_and_count, trials.stopping)

    def work() -> None:
        try:
            for case, trial in iter(waiting.get, None):
                if trials.stopping.is_set():
                    return
                turns.hand_in(trials.run(case, trial))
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
        turns.stop()
    if failures:
        raise failures[0]
    sync()


@dataclass
class _Batch:
    traces: list[Trace] = field(default_factory=list)
    recorded: threading.Event = field(default_factory=threading.Event)


class _Turns:
    """Runs that end while others are being recorded take the next turn together.

    With a turn each, they would queue for longer than a quick agent takes.
    """

    def __init__(self, record: Record, stopping: threading.Event) -> None:
        self._record, self._stopping = record, stopping
        self._joining, self._recording = threading.Lock(), threading.Lock()
        self._next = _Batch()

    def hand_in(self, trace: Trace) -> None:
        """Returns once it is recorded, or the capture is stopping."""
        with self._joining:
            batch = self._next
            batch.traces.append(trace)
            is_first = len(batch.traces) == 1
        if not is_first:
            batch.recorded.wait()
            return
        with self._recording:
            with self._joining:
                self._next = _Batch()
            try:
                if not self._stopping.is_set():
                    self._record(batch.traces)
            except BaseException:
                self._stopping.set()
                raise
            finally:
                batch.recorded.set()

    def stop(self) -> None:
        with self._recording:  # Let records that are being written end first.
            self._stopping.set()
