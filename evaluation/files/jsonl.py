"""JSON Lines: reading line by line, and appending so that a kill loses nothing finished."""

import codecs
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evaluation.errors import CutShortError, EvalError
from evaluation.files.history_folder import make_room_for, side_file
from evaluation.files.packed import PACKED_SUFFIXES, opened
from evaluation.files.text import StrPath, decode_text, file_errors, wide_encoding
from evaluation.values import load_json

MAX_LINE_BYTES = 64 << 20
# Beyond the size of the records so far, so that a double-spaced file of any length is read.
MAX_BLANK_BYTES = 1 << 20


def read_lines(path: StrPath) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number. The file may be gzip or Zstandard."""
    with file_errors(path), opened(path) as file:
        if codec := wide_encoding(file.peek(4)[:4]):
            with io.TextIOWrapper(file, codec, newline="\n") as text:
                yield from numbered(lambda size: _as_utf8(text, size, path), path)
        else:
            yield from numbered(file.readline, path)


def numbered(readline: Callable[[int], bytes], path: StrPath) -> Iterator[tuple[int, bytes]]:
    """Only a line feed ends a line."""
    number, room_for_blanks = 0, MAX_BLANK_BYTES
    while line := readline(MAX_LINE_BYTES + 1):
        number += 1
        if len(line) > MAX_LINE_BYTES:
            raise EvalError(
                f"{path}:{number}: the line is over the limit of {MAX_LINE_BYTES >> 20} MiB. Put "
                "one record on each line, and shorten huge tool results."
            )
        # Files joined end to end keep their byte-order marks in the middle.
        content = line.removeprefix(codecs.BOM_UTF8)
        if content and not content.isspace():
            room_for_blanks += len(line)
            yield number, content
        elif (room_for_blanks := room_for_blanks - len(line)) < 0:
            raise EvalError(
                f"{path}:{number}: blank lines outweigh the records by over the limit of "
                f"{MAX_BLANK_BYTES >> 20} MiB. Remove them."
            )


def _as_utf8(text: io.TextIOBase, size: int, path: StrPath) -> bytes:
    try:
        return text.readline(size).encode()
    except UnicodeError as error:
        raise EvalError(f"{path}: this is not readable text. Save it as UTF-8.") from error


def parse_line(line: bytes, where: str, mend: str = "Mend or remove the line.") -> Any:
    try:
        if not line[-1:].isascii():  # Cut inside a character, which says nothing of the encoding.
            return load_json(line.decode(errors="replace"))
        return load_json(decode_text(line.rstrip(b"\r\n"), where))
    except (ValueError, EvalError) as error:
        if not line.endswith(b"\n") and line.startswith(b"{") and not _is_several(error):
            raise CutShortError(f"{where}: the last record is cut short. {mend}") from error
        if isinstance(error, EvalError):
            raise
        cause = syntax_fault(error) if isinstance(error, json.JSONDecodeError) else error
        raise EvalError(
            f"{where}: not valid JSON ({cause}). Each line must hold one whole JSON object."
        ) from error


def syntax_fault(error: json.JSONDecodeError) -> str:
    """Some of Python's messages already end in "at"."""
    return f"{error.msg.removesuffix(' at')} at column {error.colno}"


def _is_several(error: Exception) -> bool:
    """Whole records on one line are not a torn record, and must never be dropped as one."""
    return isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"


def append_line(path: StrPath, line: bytes) -> None:
    """The line is on disk when this returns."""
    with file_errors(path, "write"), io.FileIO(path, "a") as file:
        append_to(file, line)
        os.fsync(file.fileno())


def append_to(file: io.FileIO, lines: bytes) -> None:
    """The lines now outlive a kill. A full disk keeps no part of one."""
    whole, written = lines + b"\n", 0
    try:
        while written < len(whole):
            written += file.write(whole[written:])
    except OSError:
        file.truncate(file.tell() - written + whole.rfind(b"\n", 0, written) + 1)
        raise


@contextmanager
def sole_writer(path: StrPath) -> Iterator[None]:
    """Keep other writers off this file. The system frees the lock when its holder dies."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise EvalError(f"{path}: cannot write records there. Name a regular file.")
    if target.suffix in PACKED_SUFFIXES:
        raise EvalError(f"{path}: records are written uncompressed. Compress the file afterwards.")
    place = side_file(target, "lock")
    lock = FileLock(place, blocking=False)
    with file_errors(path, "write"):
        target.parent.mkdir(parents=True, exist_ok=True)
        make_room_for(place)
        try:
            lock.acquire()
        except Timeout as error:
            raise EvalError(
                f"{path}: another process is writing this file. Wait for it, or use another --out."
            ) from error
    try:
        yield
    finally:
        lock.release()
