"""Turns other tools' exports into a trace file, and into a suite."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from evaluation.errors import EvalError
from evaluation.files.jsonl import sole_writer
from evaluation.files.text import write_whole
from evaluation.files.trace_file import encode_trace, keep_copy, write_traces
from evaluation.importers import Run, read_exports
from evaluation.importers.suite_text import suite_text
from evaluation.plain import plain
from evaluation.traces import Trace
from evaluation.wording import counted, listed

_BENCHMARK_HEADING = """\
Each case requires the benchmark's expected actions, with exactly their arguments.
A run passes when it makes them all and the benchmark's own verdict, `outcome`, is 1.
To pass on one of the two alone, give the other (`required_calls` or `outcome`) a threshold of 0.
The benchmark allows further calls, so these fail no run; the gate still tests their scores."""
_BENCHMARK_THRESHOLDS = {"efficiency": 0, "retry_loops": 0}


@dataclass
class Imported:
    formats: list[str]
    traces: list[Trace]
    notes: list[str]
    cases_written: int = 0


def import_traces(files: Sequence[Path], out: Path, *, suite_out: Path | None = None) -> Imported:
    """Nothing is written unless everything could be read."""
    exports = read_exports(files)
    runs = [run for export in exports.values() for run in export.runs]
    if not runs:
        raise EvalError(f"{listed(list(map(str, files)))}: no runs are in it. Export them again.")
    notes = [note for export in exports.values() for note in export.notes]
    for run in runs:
        _identify(run)
    _number_trials(runs)
    imported = Imported(list(exports), [run.trace for run in runs], notes)
    unrun = [contract for export in exports.values() for contract in export.unrun]
    cases = _contracts(runs, unrun) if suite_out else []
    with sole_writer(out):
        if suite_out:
            suite = {"thresholds": _BENCHMARK_THRESHOLDS, "cases": plain(cases)}
            keep_copy(suite_out)
            write_whole(suite_out, [suite_text(suite, suite_out, _BENCHMARK_HEADING).encode()])
            imported.cases_written = len(cases)
        write_traces(out, imported.traces)
    return imported


def _identify(run: Run) -> None:
    """The gate skips its test when both sides have the same ids, so each run has its own."""
    run.trace = msgspec.convert(plain(msgspec.to_builtins(run.trace)), Trace)
    run.trace.run_id = "import-" + hashlib.sha256(encode_trace(run.trace)).hexdigest()[:16]


def _number_trials(runs: list[Run]) -> None:
    """A run keeps its trial number, unless an earlier run of its case has it."""
    by_case: dict[str, list[Trace]] = defaultdict(list)
    for run in runs:
        by_case[run.trace.case_id].append(run.trace)
    for traces in by_case.values():
        highest = max(trace.trial for trace in traces)
        taken = set()
        for trace in traces:
            if trace.trial in taken:
                highest = trace.trial = highest + 1
            taken.add(trace.trial)


def _contracts(runs: list[Run], unrun: list[dict[str, Any]]) -> list[dict[str, Any]]:
    cases: dict[str, dict[str, Any]] = {}
    for run in runs:
        if run.contract and cases.setdefault(run.trace.case_id, run.contract) != run.contract:
            raise EvalError(
                f"{run.where}: '{run.trace.case_id}' is another task than an earlier one with "
                "that id. Import each domain by itself."
            )
    if lacking := sorted({run.trace.case_id for run in runs} - cases.keys()):
        raise EvalError(
            f"The task is not recorded for {counted(len(lacking), 'case')}: {listed(lacking)}."
        )
    return list(({contract["id"]: contract for contract in unrun} | cases).values())
