"""The figure that a workbook's cell shows, where its format makes that another than it stores."""

import io
import re
import warnings
from contextlib import closing
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from evaluation.errors import missing_extra

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_DIGITS = re.compile(r"[0#?](?:[0#?,]*[0#?])?(?:\.(?P<decimals>[0#?]*))?|\.(?P<bare>[0#?]+)")
# Scientific notation, fractions and conditions: no plain figure, so the stored one stands.
_NOT_PLAIN = re.compile(r"[eE][-+]|[0#?]/[0-9#?]|\[[<>=]")
_SCALES = {1: "k", 2: "M", 3: "B"}
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


def shown_figures(
    data: bytes, sheet: str, values: list[list[Any]]
) -> dict[tuple[int, int], str] | None:
    """By row and column, from 0. `None` where the formats cannot be read, as in xls and ods."""
    numbers = {
        (down, across): value
        for down, row in enumerate(values)
        for across, value in enumerate(row)
        if type(value) in (int, float)
    }
    if not numbers:
        return {}
    try:
        import openpyxl
    except ImportError as error:
        raise missing_extra("Reading a workbook's number formats", "xlsx") from error
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True)) as book,
        ):
            rows = book[sheet].iter_rows(1, len(values), 1, len(values[0]))
            formats = {
                (down, across): cell.number_format or ""
                for down, row in enumerate(rows)
                for across, cell in enumerate(row)
                if (down, across) in numbers
            }
    except Exception:  # openpyxl raises all sorts on a file that is not quite xlsx.
        return None
    return {at: text for at, form in formats.items() if (text := shown_figure(numbers[at], form))}


def shown_figure(value: float, number_format: str) -> str | None:
    """`None` where the format only dresses the value, as with a currency sign or padding."""
    sections = _LITERAL.sub("", number_format).split(";")
    section = sections[1] if value < 0 and len(sections) > 1 else sections[0]
    digits = _DIGITS.search(section)
    if not digits or _NOT_PLAIN.search(number_format):
        return None
    rest = section[digits.end() :]
    thousands = len(rest) - len(rest.lstrip(","))
    stored = Decimal(f"{value:.15g}")
    step = Decimal(1).scaleb(-len(digits["decimals"] or digits["bare"] or ""))
    shown = _ROUNDING.quantize(stored.scaleb(2 * section.count("%") - 3 * thousands), step)
    if "%" in section:
        return f"{shown:f}%"
    names_its_scale = re.search(r",[\\\" ]*[kKmMbB]", number_format)
    scale = _SCALES.get(thousands, "") if names_its_scale else ""
    return None if shown == stored else f"{shown:f}{scale}"
