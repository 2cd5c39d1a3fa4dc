"""Reads a judge's reply. Only a JSON true or false, under its label, is a verdict."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from evaluation.judging.records import Value
from evaluation.values import RepeatedKeyError, json_or, load_json
from evaluation.wording import listed

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Grades(NamedTuple):
    """With an `error`, at least one label has no verdict."""

    labels: dict[str, Value]
    reasons: dict[str, str]
    error: str | None = None


def no_grades(labels: Collection[str], error: str) -> Grades:
    return Grades(dict.fromkeys(labels), {}, error)


def read_reply(text: str, labels: Collection[str]) -> Grades:
    try:
        reply = _json_object(_after_thinking(text.strip()))
    except ValueError as error:
        return no_grades(labels, str(error))
    verdicts: dict[str, Value] = {}
    reasons = {}
    for label in labels:
        given = reply.get(label)
        if not isinstance(given, dict):  # A server that ignores the schema may flatten it.
            given = {"verdict": given, "reasoning": reply.get("reasoning")}
        verdict, reasoning = given.get("verdict"), given.get("reasoning")
        verdicts[label] = verdict if isinstance(verdict, bool) else None
        if isinstance(reasoning, str) and reasoning.strip():
            reasons[label] = reasoning.strip()
    lacking = [label for label in labels if verdicts[label] is None]
    fault = f"the reply has no true or false verdict for {listed(lacking)}" if lacking else None
    return Grades(verdicts, reasons, fault)


def _after_thinking(text: str) -> str:
    """Some templates open the block in the prompt, so that only its end is in the reply."""
    if text.startswith("{") and _is_json(text):
        return text
    final = text.rpartition("</think>")[2].strip()
    if "<think>" in final and not _is_json(final):
        raise ValueError("the reply has a <think> block that is never closed")
    return final


def _is_json(text: str) -> bool:
    return json_or(text, ...) is not ...


def _json_object(text: str) -> dict[str, Any]:
    """The whole text must be the object: one found inside prose may be quoted from the answer."""
    if not text:
        raise ValueError("the reply is empty")
    fenced = _FENCED.fullmatch(text)
    try:
        reply = load_json(fenced[1] if fenced else text, unique_keys=True)
    except RepeatedKeyError as error:
        raise ValueError("the reply gives a key twice") from error
    except ValueError as error:
        raise ValueError("the reply is not one whole JSON object") from error
    if not isinstance(reply, dict):
        raise ValueError("the reply is not a JSON object")
    return reply
