"""Makes a run the baseline."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evaluation.contracts import Case, GateRules, Suite
from evaluation.errors import EvalError
from evaluation.files.jsonl import read_lines, sole_writer
from evaluation.files.text import write_whole
from evaluation.files.trace_file import keep_copy, read_traces
from evaluation.results import Report
from evaluation.scorers import Scorer
from evaluation.workflows.reporting import build_report


class Cut(NamedTuple):
    """`changes` compares the run with the baseline that it replaced, if that could be read."""

    run: Report
    changes: Report | None
    replaced: Path | None


def cut_baseline(
    suite: Suite | None,
    traces: list[Path],
    out: Path,
    *,
    scorers: Sequence[Scorer] = (),
    watch: Sequence[str] = (),
) -> Cut:
    """Copy a usable run to `out`. Without a suite, only what the traces alone show is checked."""
    for path in traces:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise EvalError(
                f"{path} can be read only once, and a baseline is checked before it is copied. "
                "Save the run as a file, and name that."
            )
    if suite is None:
        ids = dict.fromkeys(trace.case_id for trace in read_traces(traces))
        inputs = {trace.case_id: trace.input for trace in read_traces(traces) if trace.input}
        suite = Suite([Case(case_id, inputs.get(case_id, "")) for case_id in ids])
    suite = replace(suite, gate=GateRules())
    with sole_writer(out):
        run = build_report(suite, traces, scorers=scorers, watch=watch)
        if run.verdict == "unusable":
            raise EvalError("\n".join(["An unusable run cannot be the baseline.", *run.problems]))
        try:
            changes = build_report(suite, traces, out, scorers=scorers) if out.exists() else None
        except EvalError:  # A damaged baseline is a good reason to cut a new one.
            changes = None
        replaced = keep_copy(out)
        lines = (line for path in traces for _, line in read_lines(path))
        write_whole(out, (line.rstrip(b"\r\n") + b"\n" for line in lines))
    return Cut(run, changes, replaced)
