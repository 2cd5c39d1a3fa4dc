"""Replaces personal data and secrets with numbered masks."""

import json
from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from evaluation.plain import plain
from evaluation.privacy.detectors import Finding, find
from evaluation.privacy.masks import MASK, mask_for
from evaluation.privacy.search import Search, embedded_json, is_long_integer, texts_in
from evaluation.traces import ToolCall, Trace

REDACTION_FORMAT = 1


def redact(value: Any) -> Any:
    """A masked copy of a text or any JSON value. Masks are equal just where values were."""
    return _Redactor().redact(value)


def redact_trace(trace: Trace) -> Trace:
    """A masked copy of a run. `metadata.redaction` holds what scoring it needs to know."""
    redactor = _Redactor()
    # First and alone, so that every run of one agent gets the same masks here.
    config = redactor.redact(trace.agent_config)
    calls = [[call.args, call.result, call.error] for call in trace.tool_calls or ()]
    metadata = dict(trace.metadata or {})
    earlier = metadata.pop("redaction", None)
    asked, calls, answer, error, state, metadata = redactor.redact(
        [trace.input, calls, trace.answer, trace.error, trace.end_state, metadata]
    )
    masked = [
        ToolCall(call.name, args, call.turn, result, failure)
        for call, (args, result, failure) in zip(trace.tool_calls or (), calls, strict=True)
    ]
    record: dict[str, Any] = {"format": REDACTION_FORMAT}
    if trace.input is not None and asked != trace.input:
        record["input_check"] = input_check(trace.input)
    if fits := _schema_verdicts(trace, masked):
        record["fits_schema"] = fits
    return replace(
        trace,
        input=asked,
        tool_calls=None if trace.tool_calls is None else masked,
        answer=answer,
        error=error,
        end_state=state,
        metadata=metadata | {"redaction": earlier or record},
        agent_config=config,
    )


def input_check(asked: str | list[str]) -> str:
    """16 bits: enough to notice a reworded case, and too few to work a masked value out from."""
    from hashlib import sha256

    return sha256(json.dumps([asked] if isinstance(asked, str) else asked).encode()).hexdigest()[:4]


def _schema_verdicts(trace: Trace, masked: list[ToolCall]) -> dict[str, bool]:
    """Whether each call with masked arguments fitted its schema, which cannot be told later."""
    from evaluation.scorers.calls import read_calls
    from evaluation.scorers.toolbox import Toolbox, UnreadableSchemaError

    toolbox = Toolbox(trace.agent_config)
    try:
        return {
            str(call.number): toolbox.violation(call.name, call.args) is None
            for call, after in zip(read_calls(trace.tool_calls or []), masked, strict=True)
            if call.args is not None and call.made.args != after.args
        }
    except UnreadableSchemaError:
        return {}  # Scoring meets the same schema, and says so.


class _Redactor:
    def __init__(self) -> None:
        self._search = Search()
        self._taken: set[str] = set()
        self._last: Counter[str] = Counter()
        self._numbers: dict[tuple[str, str], int] = {}
        self._spellings: dict[tuple[str, str], dict[tuple[str, bool], int]] = {}

    def redact(self, value: Any) -> Any:
        value = plain(value)
        self._search.learn(value)
        self._taken |= {m["value"] for text, _ in texts_in(value) for m in MASK.finditer(text)}
        return self._value(value, None)

    def _value(self, value: Any, key: str | None) -> Any:
        if isinstance(value, dict):
            return {self._text(k, find(k)): self._value(item, k) for k, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, key) for item in value]
        if is_long_integer(value):
            found = self._search.find(str(value), key)
            return self._mask(found[0], is_number=True) if found else value
        if not isinstance(value, str):
            return value
        if inner := plain(embedded_json(value)):
            masked = self._value(inner, key)
            if masked != inner:
                return msgspec.json.format(msgspec.json.encode(masked), indent=0).decode()
        return self._text(value, [] if inner else self._search.find(value, key))

    def _text(self, text: str, found: list[Finding]) -> str:
        parts, done = [], 0
        for finding in found:
            parts += [text[done : finding.start], self._mask(finding)]
            done = finding.end
        return "".join(parts) + text[done:]

    def _mask(self, finding: Finding, *, is_number: bool = False) -> str:
        kind, value = finding.kind, finding.value
        while value not in self._numbers:
            self._last[kind] += 1
            if f"{kind.upper()}_{self._last[kind]}" not in self._taken:
                self._numbers[value] = self._last[kind]
        spellings = self._spellings.setdefault(value, {})
        spelling = spellings.setdefault((finding.text, is_number), len(spellings) + 1)
        return mask_for(kind, self._numbers[value], spelling)
