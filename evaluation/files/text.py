"""Text files as editors, shells and spreadsheets save them."""

import hashlib
import json
import os
import re
import warnings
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
# Western languages set a letter beyond ASCII here and there; other scripts spell words with them.
_WORDS_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]+ ?(?:[\x80-\xff]{2,} ?){2,}")
_COMMENT = re.compile(rb"(?m)^#.*|\s# .*")
_NOT_IN_WINDOWS_1252 = b"\0\x81\x8d\x8f\x90\x9d"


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
    codec = json.detect_encoding(head)
    return None if codec.startswith("utf-8") else codec


def decode_text(data: bytes, path: StrPath) -> str:
    """UTF-8, UTF-16 or UTF-32; else Windows-1252, which is a guess and so comes with a warning."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if not _is_windows_1252(data):
            line = data.count(b"\n", 0, error.start) + 1
            place = f"{path}:{line}" if b"\n" in data else path
            raise EvalError(f"{place}: this is not readable text. Save it as UTF-8.") from error
    file = re.sub(r":\d+$", "", str(path))  # One warning serves all its lines.
    doubt = f"{file} is not UTF-8, so it was read as Windows-1252. To be sure, save it as UTF-8."
    warnings.warn(doubt, UnicodeWarning, stacklevel=1)
    return data.decode("cp1252")


def _is_windows_1252(data: bytes) -> bool:
    """Shown a whole file, the library overlooks one Russian row, and refuses many a French one."""
    from charset_normalizer import from_bytes

    # If half of its accents are good UTF-8, it is damaged, and another codec would garble those.
    beyond_ascii = re.findall(r"[^\x00-\x7f]", data.decode(errors="replace"))
    is_damaged = 2 * beyond_ascii.count("\ufffd") <= len(beyond_ascii)
    if is_damaged or any(byte in data for byte in _NOT_IN_WINDOWS_1252):
        return False
    words = _WORDS_BEYOND_ASCII.findall(_COMMENT.sub(b"", data))
    return bool(from_bytes(b" ".join(words), cp_isolation=["cp1252"]))


def without_fence(text: str) -> str:
    """Blank the Markdown fence around text pasted from a chat; each line keeps its number."""
    if not text.lstrip().startswith("```"):
        return text
    return re.sub(r"```\s*\Z", "", re.sub(r"```.*", "", text, count=1))


def read_bytes(path: StrPath) -> bytes:
    with file_errors(path):
        return Path(path).read_bytes()


def read_text(path: StrPath) -> str:
    """Every line ends in a line feed, however it was saved."""
    return re.sub("\r\n?", "\n", decode_text(read_bytes(path), path))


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


def file_digest(path: Path) -> str:
    with file_errors(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def same_file(one: StrPath, other: StrPath) -> bool:
    return Path(one).resolve() == Path(other).resolve()
