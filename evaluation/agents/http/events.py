"""Reads a reply's body as JSON, or as server-sent events that hold JSON."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

END = "[DONE]"

_LINE_END = re.compile(r"\r\n|\r|\n")  # Not splitlines, which also splits at U+2028 in a text.
_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")


class UnreadableError(Exception):
    """Holds the text that is not JSON."""


def sniff(chunks: Iterator[bytes], content_type: str) -> tuple[bool, Iterator[bytes]]:
    """Whether the body is a stream, and the body. Servers ignore `stream`, and mislabel it."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head.strip()) >= 9:
            break
    start = head.removeprefix(codecs.BOM_UTF8).lstrip()
    labelled = "event-stream" in content_type and not start.startswith((b"{", b"["))
    return labelled or start.startswith(_FIELDS), chain([head], chunks)


def parse(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise UnreadableError(text) from None


def read_events(chunks: Iterable[bytes]) -> Iterator[Any]:
    """Each event's JSON, or `END`. Raises `EOFError` if the last event is cut short."""
    name, data = "", list[str]()
    for line in _lines(chunks):
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data" and name not in ("ping", "heartbeat", "keepalive"):
            if value.strip() == END:
                yield from [_event(name, data), END] if data else [END]
                return
            data += [value.removeprefix(" ")] if value.strip() else []
            if len(data) == 1:  # Not every server leaves a blank line after an event.
                with suppress(UnreadableError):
                    yield _event(name, data)
                    data = []
        elif not line:
            if data:
                yield _event(name, data)
            name, data = "", []
    if data:
        raise EOFError


def _event(name: str, data: list[str]) -> Any:
    text = "\n".join(data)
    return {"error": text} if name == "error" else parse(text)


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    decode = codecs.getincrementaldecoder("utf-8-sig")("replace").decode
    unfinished: list[str] = []
    after_return = False
    for text in filter(None, map(decode, chunks)):
        *ended, rest = _LINE_END.split(text.removeprefix("\n") if after_return else text)
        after_return = text.endswith("\r")
        for line in ended:
            yield "".join([*unfinished, line])
            unfinished = []
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield last
