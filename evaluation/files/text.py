"""Text files as editors, shells and spreadsheets save them."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluation.errors import EvalError

StrPath = str | os.PathLike[str]

_FIXES: dict[type[OSError], str] = {
    FileNotFoundError: "Check the path.",
    IsADirectoryError: "Name a file.",
    NotADirectoryError: "Check the path.",
    FileExistsError: "A file stands where its folder should be; choose another path.",
    PermissionError: "Check its permissions.",
}


@contextmanager
def file_errors(path: StrPath, action: str = "read") -> Iterator[None]:
    """Turn the system's refusal into a message that names the file."""
    try:
        yield
    except OSError as error:
        fix = _FIXES.get(type(error), "Mend that and try again.")
        raise EvalError(f"{path}: cannot {action} it ({error.strerror or error}). {fix}") from error


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that a file's first four bytes call for, if any."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    zeros = [byte == 0 for byte in head[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None


def decode_text(data: bytes, where: StrPath) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, else Windows-1252."""
    wide = wide_encoding(data[:4])
    try:
        return data.decode(wide or "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        # With some real UTF-8 in it, the file is damaged, and another codec would garble the rest.
        if not wide and data.decode("utf-8", "ignore").isascii() and b"\0" not in data:
            try:
                return data.decode("cp1252")
            except UnicodeDecodeError:
                pass
        place = f"{where}:{line}" if b"\n" in data else where
        raise EvalError(f"{place}: this is not readable text. Save it as UTF-8.") from error


def without_fence(text: str) -> str:
    """Blank the Markdown fence around text pasted from a chat; each line keeps its number."""
    if not text.lstrip().startswith("```"):
        return text
    return re.sub(r"```\s*\Z", "", re.sub(r"```.*", "", text, count=1))


def read_text(path: StrPath) -> str:
    with file_errors(path):
        return decode_text(Path(path).read_bytes(), path)


def write_whole(path: StrPath, chunks: Iterable[bytes]) -> None:
    """Write a file so that a failure midway leaves the old one as it was."""
    with file_errors(path, "write"):
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe cannot be replaced.
            with Path(path).open("wb") as device:
                device.writelines(chunks)
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def same_file(one: StrPath, other: StrPath) -> bool:
    return Path(one).resolve() == Path(other).resolve()
