"""Digests that tell runs and baselines by their content, however their files were saved.

Records of accepted falls hold a baseline's digest, so what goes into it must never change.
"""

from hashlib import blake2b
from typing import Any

from msgspec import json

from evaluation.scoring.calls import read_calls
from evaluation.scoring.records import ScoredTraces
from evaluation.traces import Trace
from evaluation.values import plain

_BYTES = 8
_encode = json.Encoder().encode


def run_digest(trace: Trace) -> int:
    """Tool results are left out, as readers skip them where no scorer needs them."""
    made = trace.tool_calls
    calls = None if made is None else [(call.name, call.args) for call in made]
    which = trace.case_id, trace.trial, trace.run_id, trace.captured_at, trace.latency_s
    return _digest((which, trace.status, calls, trace.answer, trace.end_state, trace.outcome))


def calls_digest(trace: Trace) -> int:
    calls = read_calls(trace.tool_calls or [])
    return _digest([(call.name, call.identity) for call in calls])


class BaselineDigests:
    """A baseline's digest is the sum of its lines', so their order does not matter."""

    def __init__(self) -> None:
        self._config: dict[str, Any] | None = None
        self._config_digest = 0

    def of_line(self, trace: Trace, run: int) -> int:
        if trace.agent_config is not self._config:
            self._config, self._config_digest = trace.agent_config, _digest(trace.agent_config)
        return _digest((run, self._config_digest, trace.input, trace.baseline_terms))


def name_of(baseline: ScoredTraces) -> str:
    return f"{baseline.digest % (1 << 8 * _BYTES):016x}"


def _digest(value: Any) -> int:
    try:
        encoded = _encode(value)
    except (TypeError, ValueError, RecursionError):  # A trace built in Python may hold anything.
        encoded = _encode(plain(value))
    return int.from_bytes(blake2b(encoded, digest_size=_BYTES).digest())
