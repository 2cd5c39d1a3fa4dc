"""Opens an Inspect `.eval` log, which is a zip archive, without letting it fill the memory."""

import io
import sys
import zlib
from typing import Any

from evaluation.errors import EvalError
from evaluation.importers.inspect_log import slimmed
from evaluation.values import load_json

MAX_MEMBER_BYTES = 128 << 20
MAX_TOTAL_BYTES = 1 << 30

_HEADERS = ("header.json", "_journal/start.json")
_STORED, _DEFLATE, _ZSTANDARD = 0, 8, 93
# Zstandard expands all that it is fed at once, so it is fed little.
_CHUNK_BYTES = 4096


def read_eval_archive(content: bytes, where: str) -> dict[str, Any]:
    """The log in the form of Inspect's `.json` files. Nothing is written to disk."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    damage = (
        zipfile.BadZipFile,
        zlib.error,
        ZstdError,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            # A sample that was retried is there twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = next((members[name] for name in _HEADERS if name in members), None)
            if header is None:
                raise EvalError(f"{where}: a zip archive, but no Inspect log. Unpack it first.")
            samples = [
                member
                for name, member in members.items()
                if name.startswith("samples/") and name.endswith(".json")
            ]
            _check_sizes([header, *samples], where)
            log = _read(archive, header)
            return log | {"samples": [slimmed(_read(archive, member)) for member in samples]}
    except damage as error:
        raise EvalError(f"{where}: the archive is damaged ({error}). Copy it again.") from error


def _check_sizes(members: list[Any], where: str) -> None:
    """A member is never read past the size that it declares."""
    sizes = [member.file_size for member in members]
    if max(sizes) > MAX_MEMBER_BYTES or sum(sizes) > MAX_TOTAL_BYTES:
        raise EvalError(
            f"{where}: it would unpack to more than {MAX_MEMBER_BYTES >> 20} MiB a sample or "
            f"{MAX_TOTAL_BYTES >> 20} MiB in all. If you trust it, import what this writes: "
            "inspect log convert --to json"
        )
    if any(member.compress_type not in (_STORED, _DEFLATE, _ZSTANDARD) for member in members):
        raise EvalError(f"{where}: not compressed as Inspect does it. Use the original log.")


def _read(archive: Any, member: Any) -> dict[str, Any]:
    with archive.open(member) as file:
        value = load_json(b"".join(iter(lambda: file.read(_CHUNK_BYTES), b"")))
    if not isinstance(value, dict):
        raise ValueError(f"{member.filename} holds no object")
    return value
