"""Opens an export: one JSON document, several in a row, or JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from evaluation.errors import EvalError
from evaluation.files.text import read_text
from evaluation.importers.records import Record

_GAP = re.compile(r"[\s\ufeff]*")


def load_records(path: Path) -> list[Record]:
    records = list(json_values(read_text(path), str(path)))
    if not records:
        raise EvalError(f"{path} is empty. Export the runs again.")
    return [Record(str(path), records[0].value)] if len(records) == 1 else records


def json_values(text: str, source: str) -> Iterator[Record]:
    """Python's parser keeps integers of any width, which some exports use as ids."""
    decoder = json.JSONDecoder()
    end, start, line = 0, 0, 1
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise EvalError(
                f"{source}:{error.lineno}: not valid JSON ({error.msg.removesuffix(' at')} at "
                f"column {error.colno}). If the file was cut short, export it again."
            ) from error
        except (ValueError, RecursionError) as error:
            raise EvalError(f"{source}:{line}: a value is too long or too deep to read.") from error
        yield Record(f"{source}:{line}", value)
