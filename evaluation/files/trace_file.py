"""Trace files: one run a line."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from evaluation.errors import EvalError
from evaluation.files.history_folder import KEPT_FOLDER, make_room_for
from evaluation.files.jsonl import parse_line, read_lines
from evaluation.files.text import StrPath, file_digest, file_errors, write_whole
from evaluation.files.trace_sources import TraceSource, trace_paths
from evaluation.files.trace_spellings import decode_object, decode_trace, loosened
from evaluation.traces import TRACE_FORMAT, Trace
from evaluation.values import MAX_DEPTH, is_too_deep, plain

_CONFIG_KEY = b',"agent_config":'
_EMPTY_ENDING = _CONFIG_KEY + b"{}}"
_encode = msgspec.json.Encoder().encode
# Room for a value of full depth inside a call.
_RECORD_DEPTH = MAX_DEPTH + 4
_RESUME = "Finish the capture with: evallab capture --resume"


def read_traces(source: TraceSource) -> Iterator[Trace]:
    """Stream the runs of a file, or of several. A torn last line raises `CutShortError`."""
    for path in trace_paths(source):
        for number, line in read_lines(path):
            yield parse_trace(line, path, number)


def parse_traces(
    lines: Iterable[tuple[int, bytes]], path: StrPath, *, results: bool = True
) -> Iterator[Trace]:
    """For readers that change nothing: lines that end in the same `agent_config` share one copy.

    It is often most of a line, and comparing it is far cheaper than parsing it again.
    """
    config: dict[str, Any] | None = None
    ending: bytes | None = None
    for number, line in lines:
        if ending and config and line.endswith(ending):
            try:
                trace = decode_trace(line[: -len(ending)] + _EMPTY_ENDING, results)
            except (ValueError, RecursionError):
                pass
            else:
                trace.agent_config = config
                yield trace
                continue
        trace = parse_trace(line, path, number, results=results)
        if trace.agent_config != config:
            config, ending = trace.agent_config, None
        elif ending is None:
            config, ending = trace.agent_config, _config_ending(line)
        yield trace


def _config_ending(line: bytes) -> bytes:
    """The end of a line from its `agent_config` on, if that is its last field."""
    _, key, rest = line.rpartition(_CONFIG_KEY)
    try:
        decode_object(rest.rstrip()[:-1])
    except (ValueError, RecursionError):
        return b""
    return key + rest


def parse_trace(line: bytes, path: StrPath, number: int, *, results: bool = True) -> Trace:
    try:
        return decode_trace(line, results)
    except (ValueError, RecursionError):
        where = f"{path}:{number}"
        return _parse_slowly(parse_line(line, where, _RESUME), where)


def _parse_slowly(record: Any, where: str) -> Trace:
    """Accept what other writers fairly produce, or say exactly what is wrong."""
    if not isinstance(record, dict) or "format" not in record:
        raise EvalError(
            f"{where}: not a trace, which is an object with 'format', 'case_id', 'agent_config', "
            "'tool_calls' and 'answer'. For another tool's file, use: evallab import"
        )
    if isinstance(record["format"], int) and record["format"] > TRACE_FORMAT:
        raise EvalError(
            f"{where}: trace format {record['format']} is newer than this release reads "
            f"({TRACE_FORMAT}). Upgrade agent-eval-lab."
        )
    if is_too_deep(record, _RECORD_DEPTH):
        raise EvalError(f"{where}: a value is nested too deeply. Flatten it.")
    record = loosened(plain(record, depth=_RECORD_DEPTH))
    try:
        return msgspec.convert(record, Trace)
    except msgspec.ValidationError as error:
        fault = str(error).replace("`$.", "`")
        raise EvalError(f"{where}: {fault}. Mend the record, or capture it again.") from error


def encode_trace(trace: Trace) -> bytes:
    return _encode(trace)


def write_traces(path: StrPath, traces: Iterable[Trace]) -> None:
    """Write a whole trace file. What it replaces is kept."""
    keep_copy(path)
    write_whole(path, (encode_trace(trace) + b"\n" for trace in traces))


def keep_copy(path: StrPath) -> Path | None:
    """Copy a file that is about to be replaced into the history folder beside it."""
    source = Path(path)
    with file_errors(path, "keep a copy of"):
        if not source.is_file() or not source.stat().st_size:
            return None
        digest = file_digest(source)[:12]
        copy = source.parent / KEPT_FOLDER / f"{source.stem}.{digest}{source.suffix}"
        make_room_for(copy)
        draft = copy.with_suffix(".tmp")
        shutil.copy2(source, draft)
        return draft.replace(copy)
