"""Cuts trace files into pieces of whole lines, which other processes can read."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evaluation.files.jsonl import MAX_LINE_BYTES, numbered, read_lines
from evaluation.files.packed import is_packed
from evaluation.files.text import file_errors, wide_encoding


class Piece(NamedTuple):
    """Either `data` itself, or the lines that lie from `start` up to `end` in the file."""

    path: Path
    start: int = 0
    end: int = 0
    data: bytes | None = None

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Numbered from the start of the piece."""
        if self.data is not None:
            yield from numbered(io.BytesIO(self.data).readline, self.path)
            return
        with file_errors(self.path), self.path.open("rb", buffering=1 << 18) as file:
            file.seek(self.start)
            yield from numbered(
                lambda size: file.readline(min(size, self.end - file.tell())), self.path
            )


def cut(path: Path, size: int, *, with_data: bool) -> Iterator[Piece]:
    """Pieces of about `size` bytes. A reader on another machine needs them `with_data`."""
    with file_errors(path), path.open("rb") as file:
        head = file.read(4)
        if with_data or is_packed(head) or wide_encoding(head):
            yield from _copied(path, size)
            return
        start, length = 0, path.stat().st_size
        while start < length:
            file.seek(min(start + size, length))
            file.readline(MAX_LINE_BYTES + 1)
            yield Piece(path.resolve(), start, file.tell())
            start = file.tell()


def _copied(path: Path, size: int) -> Iterator[Piece]:
    data = bytearray()
    for _, line in read_lines(path):
        data += line
        if len(data) >= size:
            yield Piece(path, data=bytes(data))
            data.clear()
    if data:
        yield Piece(path, data=bytes(data))
