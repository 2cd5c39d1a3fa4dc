"""This project's own traces, so that they too can be redacted, or drafted into a suite."""

import json
from typing import Any

from evaluation.files.trace_file import parse_trace
from evaluation.importers.records import Export, Record, Run
from evaluation.traces import Trace


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and {"format", "case_id"} <= value.keys()


def is_marked(value: dict[str, Any]) -> bool:
    return bool(value.get("run_id") or value.get("captured_at"))


def read(records: list[Record]) -> Export:
    return Export(list(map(_run, records)))


def _run(record: Record) -> Run:
    trace = _trace(record)
    is_known = trace.run_id and record.value.get("trial") is not None
    identity = (trace.run_id, trace.case_id, trace.trial) if is_known else None
    return Run(record.where, trace, identity=identity)


def _trace(record: Record) -> Trace:
    line = record.where.removeprefix(f"{record.file}:")
    encoded = json.dumps(record.value).encode() + b"\n"
    return parse_trace(encoded, record.file, int(line) if line.isdecimal() else 1)
