"""Judgements and labels: JSON Lines, or a sheet with a column for each label."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from evaluation.errors import CutShortError, EvalError
from evaluation.files.document import refuse_all
from evaluation.files.jsonl import parse_line, read_lines
from evaluation.files.tables import Row, is_sheet, read_table
from evaluation.files.text import StrPath, write_whole
from evaluation.judging.records import JUDGEMENT_FORMAT, Judgement, Value
from evaluation.scoring.rubric import OTHER_COLUMNS, SHOWN_COLUMNS
from evaluation.values import plain
from evaluation.wording import quoted

_ALIASES = {
    **dict.fromkeys(["id", "case"], "case_id"),
    **dict.fromkeys(["notes", "comment", "comments", "remark", "remarks"], "note"),
    **dict.fromkeys(["reason", "reasoning", "why"], "note"),
    **dict.fromkeys(["labeller", "labeler", "annotator", "reviewer"], "rater"),
    **dict.fromkeys(["input", "prompt"], "question"),
}
_REASON = re.compile(r"(.+)_(?:reason|reasoning|note)")
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,15})(?:[.,]0{1,2})?")
_WORDS: dict[str, Value] = {
    # With the words that spreadsheets in other languages turn TRUE and FALSE into.
    **dict.fromkeys(["yes", "y", "true", "t", "pass", "correct", "✓", "✔"], True),
    **dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True),
    **dict.fromkeys(["no", "n", "false", "f", "fail", "incorrect", "✗", "✘"], False),
    **dict.fromkeys(["falsch", "faux", "falso", "onwaar"], False),
    **dict.fromkeys(["", "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "?"], None),
}
_LARGEST_GRADE = 100
# Comments, and the fence around text pasted from a chat.
_NOT_A_ROW = (b"#", b"//", b"```")


def read_judgements(path: StrPath) -> Iterator[Judgement]:
    """Every row, repeats too. A torn last line raises `CutShortError`, after the whole ones."""
    if is_sheet(path):
        yield from _read_sheet(path)
        return
    faults: list[str] = []
    for number, line in read_lines(path):
        if line.lstrip().startswith(_NOT_A_ROW):
            continue
        where = f"{path}:{number}"
        try:
            row = _judgement(parse_line(line, where), where)
        except EvalError as error:
            if isinstance(error, CutShortError) and not faults:
                raise
            faults.append(str(error))
        else:
            yield row
    refuse_all(faults)


def judgements_so_far(path: StrPath) -> Iterator[Judgement]:
    """What a stopped judge has not written yet is missing, like any other verdict."""
    with suppress(CutShortError):
        yield from read_judgements(path) if Path(path).exists() else ()


def encode_judgement(row: Judgement) -> bytes:
    """Empty fields are left out, so that a label file stays easy to read."""
    fields = msgspec.to_builtins(row)
    kept = {k: v for k, v in fields.items() if v not in (None, {}) or k in ("labels", "error")}
    return msgspec.json.encode(plain(kept))


def write_judgements(path: StrPath, rows: Iterable[Judgement]) -> None:
    write_whole(path, (encode_judgement(row) + b"\n" for row in rows))


def _judgement(record: Any, where: str) -> Judgement:
    if not (isinstance(record, dict) and isinstance(record.get("labels"), dict)):
        raise EvalError(
            f"{where}: not a judgement. Write each line as: "
            '{"case_id": "…", "labels": {"factually_correct": true}}'
        )
    if isinstance(record.get("format"), int) and record["format"] > JUDGEMENT_FORMAT:
        raise EvalError(
            f"{where}: judgement format {record['format']} is newer than this release reads "
            f"({JUDGEMENT_FORMAT}). Upgrade agent-eval-lab."
        )
    record = {key: value for key, value in plain(record).items() if value not in (None, "")}
    record["labels"] = {
        label: _value(typed, f"{where}, {label}") for label, typed in record["labels"].items()
    }
    if type(record.get("case_id")) is int:
        record["case_id"] = str(record["case_id"])
    if isinstance(record.get("rater"), str):
        record["rater"] = {"name": record["rater"]}
    if isinstance(record.get("rater"), dict):
        record["rater"] = {k: str(v) for k, v in record["rater"].items() if v is not None}
    for key in record.keys() & {"trial", "seed"}:
        whole = _WHOLE_NUMBER.fullmatch(str(record[key]).strip())
        if not whole:
            raise EvalError(f"{where}: {key} is {quoted(record[key])}. Write a whole number.")
        record[key] = int(whole[1])
    if isinstance(record.get("answer_sha256"), str):
        record["answer_sha256"] = record["answer_sha256"].strip().lower()
    _gather_notes(record)
    try:
        return msgspec.convert(record, Judgement)
    except msgspec.ValidationError as error:
        raise EvalError(f"{where}: {str(error).replace('`$.', '`')}. Mend the row.") from error


def _gather_notes(record: dict[str, Any]) -> None:
    """Other tools name these fields otherwise, and give them other types."""
    for other, key in (("reasoning", "reasons"), ("reason", "reasons"), ("notes", "note")):
        if other in record:
            record.setdefault(key, record[other])
    if not isinstance(record.get("reasons", {}), dict):
        record.setdefault("note", record.pop("reasons"))
    record["reasons"] = {k: str(v) for k, v in record.get("reasons", {}).items() if v}
    for key in record.keys() & {"note", "error", "question", "answer", "raw_reply"}:
        if not isinstance(record[key], str):
            record[key] = quoted(record[key], 10_000) if record[key] is not False else None


def _value(typed: Any, where: str) -> Value:
    if typed is None or isinstance(typed, bool):
        return typed
    text = str(typed).strip().casefold()
    if text in _WORDS:
        return _WORDS[text]
    whole = _WHOLE_NUMBER.fullmatch(text)
    if whole and abs(int(whole[1])) <= _LARGEST_GRADE:
        return int(whole[1])
    raise EvalError(
        f"{where}: {quoted(typed)} is not a verdict. Write yes, no, a whole grade up to "
        f"{_LARGEST_GRADE}, or nothing; remarks go under 'note'."
    )


def _read_sheet(path: StrPath) -> list[Judgement]:
    table = read_table(path, ["case_id"], _ALIASES)
    rows, faults = [], list(table.faults)
    for row in table.rows:
        try:
            rows.append(_judgement(_sheet_record(row), row.where))
        except EvalError as error:
            faults.append(str(error))
    refuse_all(faults)
    return rows


def _sheet_record(row: Row) -> dict[str, Any]:
    record: dict[str, Any] = {"labels": {}, "reasons": {}}
    for column, cell in row.cells.items():
        explained = _REASON.fullmatch(column)
        if column in SHOWN_COLUMNS or column in OTHER_COLUMNS:
            record[column] = unguarded(cell)
        elif explained and explained[1] in row.cells:
            record["reasons"][explained[1]] = cell
        elif not re.fullmatch(r"unnamed_\d+", column):  # pandas' name for a column of row numbers
            record["labels"][column.removeprefix("labels_")] = cell
    return record


def guarded(text: str) -> str:
    """A spreadsheet takes a CSV cell that starts so for a formula, unless an apostrophe leads."""
    return f"'{text}" if re.match(r"'*\s*[=+\-@＝＋－＠]|[\t\r]", text) else text  # noqa: RUF001


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell
