"""This project's own traces, so that they too can be redacted, or drafted into a suite."""

import json
from typing import Any

from evaluation.files.trace_file import parse_trace
from evaluation.importers.records import Export, Record, Run
from evaluation.traces import Trace


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and {"format", "case_id"} <= value.keys()


def read(records: list[Record]) -> Export:
    return Export([Run(record.where, _trace(record)) for record in records])


def _trace(record: Record) -> Trace:
    line = record.where.removeprefix(f"{record.file}:")
    encoded = json.dumps(record.value).encode() + b"\n"
    return parse_trace(encoded, record.file, int(line) if line.isdecimal() else 1)
