"""Reads a reply's body as JSON, or as server-sent events that hold JSON.

httpx's `EventSource` holds an event back until a blank line, which not every server sends.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

END = "[DONE]"

_decode = msgspec.json.Decoder().decode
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
        return _decode(text)
    except (ValueError, RecursionError):
        pass
    try:  # Slower, but it takes NaN, half an emoji and a bare line break.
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
                try:
                    event = _event(name, data)
                except UnreadableError:
                    continue
                data = []
                yield event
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
        text = text.removeprefix("\n") if after_return else text
        after_return = text.endswith("\r")
        # Not splitlines, which also splits at U+2028 in a text.
        *ended, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if ended and unfinished:
            ended[0], unfinished = "".join([*unfinished, ended[0]]), []
        yield from ended
        if rest:
            unfinished.append(rest)
    if last := "".join(unfinished):
        yield last
