"""All that a judge or a person is shown of one run."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from evaluation.contracts import Case
from evaluation.judging.records import sha256
from evaluation.traces import ToolCall, Trace

CALLS_UNSEEN = "not recorded"


class Exhibit(Struct, kw_only=True, omit_defaults=True):
    """`question` is a list where the customer had several turns."""

    question: str | list[str]
    reference_facts: list[str] = []
    criteria: list[str] = []
    tool_results: list[dict[str, Any]] | str = []
    answer: str

    @property
    def question_text(self) -> str:
        return self.question if isinstance(self.question, str) else "\n".join(self.question)

    @property
    def sha256(self) -> str:
        return sha256(self.as_json())

    def as_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self), ensure_ascii=False)

    def as_text(self) -> dict[str, str]:
        """Each part that there is, for a person to read."""
        results = self.tool_results
        parts = {
            "question": self.question_text,
            "reference_facts": "\n".join(self.reference_facts),
            "criteria": "\n".join(self.criteria),
            "tool_results": results if isinstance(results, str) else "\n".join(map(_line, results)),
        }
        return {name: text for name, text in parts.items() if text} | {"answer": self.answer}


def exhibit_of(case: Case, trace: Trace) -> Exhibit:
    calls = trace.tool_calls
    return Exhibit(
        question=trace.input or case.input,  # A redacted run's stays masked.
        reference_facts=case.reference_facts,
        criteria=case.criteria,
        tool_results=CALLS_UNSEEN if calls is None else list(map(_outcome, calls)),
        answer=trace.answer,
    )


def _outcome(call: ToolCall) -> dict[str, Any]:
    parts = {"args": call.args or None, "result": call.result, "error": call.error or None}
    return {"tool": call.name} | {key: value for key, value in parts.items() if value is not None}


def _line(outcome: dict[str, Any]) -> str:
    text = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in outcome.items()
    }
    ending = f"failed: {text['error']}" if "error" in text else f"gave: {text.get('result', '')}"
    return f"{text['tool']}({text.get('args', '')}) {ending}"
