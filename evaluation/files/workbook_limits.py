"""Refuses a workbook that is small on disk but would fill the memory once opened."""

import io
import re
import zipfile
import zlib

from evaluation.errors import EvalError
from evaluation.files.text import StrPath

MAX_UNPACKED_BYTES = 256 << 20
MAX_CELLS = 5_000_000

# Only cells with content count: styled empty ones close their own tag.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c(?: [^<>]*?)? r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def check_workbook(data: bytes, source: StrPath) -> None:
    """A sheet is read as a full grid, so one stray cell in a far corner costs gigabytes."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise EvalError(
                    f"{source}: it would unpack to more than {MAX_UNPACKED_BYTES >> 20} MiB. "
                    "Save the sheet as CSV."
                )
            for name in archive.namelist():
                if "worksheets/" in name:
                    _check_extent(archive.read(name), source)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError):
        return  # Not an xlsx, or a damaged one: its reader says which.


def _check_extent(sheet: bytes, source: StrPath) -> None:
    last_column, last_row = "", 0
    for cell in _FILLED_CELL.finditer(sheet):
        last_column = max(last_column, cell[1].decode(), key=lambda name: (len(name), name))
        last_row = max(last_row, int(cell[2]))
    columns = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(reversed(last_column)))
    if columns * last_row > MAX_CELLS:
        raise EvalError(
            f"{source}: a sheet reaches {last_column}{last_row}, over the limit of {MAX_CELLS:,} "
            "cells. Delete the stray cells far from the table."
        )
