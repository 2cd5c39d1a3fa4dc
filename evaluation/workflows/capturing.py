"""Runs a suite against an agent, into a trace file."""

import io
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evaluation import __version__, privacy
from evaluation.agents import Agent, AgentSource, open_agent
from evaluation.contracts import Suite
from evaluation.errors import EvalError
from evaluation.files.jsonl import append_to, sole_writer
from evaluation.files.text import StrPath, file_errors, write_whole
from evaluation.files.trace_file import encode_trace, keep_copy
from evaluation.files.watch import watched_hashes
from evaluation.plain import plain
from evaluation.selection import select_cases
from evaluation.shards import WHOLE, Shard
from evaluation.telemetry import SpanOptions, sending_spans
from evaluation.traces import Status, Trace
from evaluation.workflows.resuming import Earlier, earlier_runs
from evaluation.workflows.running import run_all
from evaluation.workflows.trial import TIME_LIMIT, Limits, Trials


@dataclass
class Capture:
    """How far a capture has come. `replaced` is where the file that it replaced was kept."""

    path: Path
    to_run: int
    kept: int
    statuses: Counter[Status] = field(default_factory=Counter)
    errors: dict[Status, str] = field(default_factory=dict)
    replaced: Path | None = None
    timed_out: bool = False

    @property
    def finished(self) -> int:
        return self.statuses.total()


def capture_suite(
    suite: Suite,
    agent: AgentSource,
    out: StrPath,
    *,
    repeats: int | None = None,
    only: Sequence[str] = (),
    shard: Shard = WHOLE,
    resume: bool = False,
    concurrency: int = 1,
    limits: Limits = Limits(),  # noqa: B008 - frozen
    watch: Sequence[str] = (),
    redact: bool = False,
    spans: SpanOptions = SpanOptions(),  # noqa: B008 - frozen
    on_progress: Callable[[Capture], None] = lambda _capture: None,
) -> Capture:
    """Run each selected case `repeats` times (once, or as a resumed capture planned).

    This really executes the agent's tools. Each run is on disk as soon as it ends, and `out`
    is left as it was until the first one has.
    """
    for name, value in (("repeats", repeats), ("concurrency", concurrency)):
        if value is not None and value < 1:
            raise EvalError(f"{name} is {value}, so nothing would run. Make it 1 or more.")
    cases, path = shard.take(select_cases(suite, only)), Path(out)
    target = path.absolute()  # The agent may change the working folder.
    with sole_writer(path), open_agent(agent) as runner:
        config = describe_agent(runner, limits, watch)
        if redact:
            config["redacted"] = True  # So that --resume never mixes masked runs with clear ones.
        stored = privacy.redact(config) if redact else config
        earlier = earlier_runs(target, cases, stored) if resume else Earlier()
        planned = repeats or earlier.planned_trials or 1
        if planned < (earlier.planned_trials or 1):
            raise EvalError(
                f"{path}: this capture planned {earlier.planned_trials} trials a case. Resume it "
                f"with --repeats {earlier.planned_trials}, or capture again without --resume."
            )
        trials = Trials(runner, config, limits, planned)
        trials = replace(trials, run_id=earlier.run_id or trials.run_id)
        # Trial by trial, so that drift in the agent's surroundings touches all cases alike.
        todo = [(c, n) for n in range(planned) for c in cases if (c.id, n) not in earlier.done]
        capture = Capture(path, len(todo), len(earlier.done))
        recorder = _Recorder(capture, target, earlier, on_progress)
        on_progress(recorder.capture)
        if not todo:
            recorder.keep_only_earlier()
        by_id = {case.id: case for case in cases}

        def record(traces: list[Trace]) -> None:
            if redact:
                traces = [privacy.redact_trace(trace, by_id[trace.case_id]) for trace in traces]
            recorder.record(traces)

        # Only Strands makes the spans, so no other agent has Phoenix looked for.
        to_phoenix = spans.to_phoenix and "strands" in sys.modules
        with sending_spans(spans._replace(to_phoenix=to_phoenix, redact=redact)), closing(recorder):
            run_all(trials, todo, concurrency, record, recorder.sync)
    return recorder.capture


def describe_agent(agent: Agent, limits: Limits, watch: Sequence[str] = ()) -> dict[str, Any]:
    config: dict[str, Any] = plain(agent.describe())
    config["limits"] = {"max_turns": limits.max_turns, "timeout_s": limits.timeout_s}
    if isinstance(config.setdefault("versions", {}), dict):
        config["versions"]["agent-eval-lab"] = __version__
    if watch:
        config["watched"] = watched_hashes(watch)
    return config


@dataclass
class _Recorder:
    capture: Capture
    target: Path
    earlier: Earlier
    on_progress: Callable[[Capture], None]
    file: io.FileIO | None = None
    synced: int = 0

    def sync(self) -> None:
        """Apart from `record`, so that concurrent runs do not queue for the disk."""
        finished = sum([*self.capture.statuses.values()])  # A copy, as runs are being counted.
        if self.file and finished > self.synced:
            with file_errors(self.capture.path, "write"):
                os.fsync(self.file.fileno())
            self.synced = finished

    def close(self) -> None:
        if self.file:
            self.file.close()

    def keep_only_earlier(self) -> None:
        path, kept = self.target, self.earlier.lines
        if not path.exists() or path.stat().st_size != sum(map(len, kept)) or not _ends_line(path):
            if copy := keep_copy(path):
                self.capture.replaced = self.capture.path.parent / copy.relative_to(path.parent)
            write_whole(path, kept)

    def record(self, traces: list[Trace]) -> None:
        with file_errors(self.capture.path, "write"):
            if self.file is None:
                self.keep_only_earlier()
                self.file = io.FileIO(self.target, "a")
            append_to(self.file, b"\n".join(map(encode_trace, traces)))
        for trace in traces:
            self._count(trace)

    def _count(self, trace: Trace) -> None:
        self.capture.statuses[trace.status] += 1
        self.capture.timed_out |= (trace.error or "").startswith(TIME_LIMIT)
        if trace.error:
            self.capture.errors.setdefault(trace.status, f"{trace.case_id}: {trace.error}")
        self.on_progress(self.capture)


def _ends_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        return file.read() in (b"", b"\n")
