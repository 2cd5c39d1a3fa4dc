"""Opens a file whether or not it is compressed, going by its content."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evaluation.errors import EvalError
from evaluation.files.text import StrPath

PACKED_SUFFIXES = (".gz", ".zst")

_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BUFFER = 1 << 18


def is_packed(head: bytes) -> bool:
    return head.startswith((_GZIP, _ZSTANDARD))


def zstandard() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


@contextmanager
def opened(path: StrPath) -> Iterator["io.BufferedReader[Any]"]:
    with io.BufferedReader(io.FileIO(path), _BUFFER) as file:
        head = file.peek(4)[:4]
        if not is_packed(head):
            yield file
            return
        import gzip
        import zlib

        codec: Any = gzip if head.startswith(_GZIP) else zstandard()
        damage = (EOFError, zlib.error, gzip.BadGzipFile if codec is gzip else codec.ZstdError)
        try:
            with codec.open(file) as unpacked:
                yield io.BufferedReader(unpacked, _BUFFER)
        except damage as error:
            raise EvalError(
                f"{path}: the compressed data is damaged ({error}). Copy or compress it again."
            ) from error
