"""Decimal commas in a spreadsheet suite, as much of the world saves its figures."""

import re
from dataclasses import dataclass

from evaluation.files.tables import Row, Table
from evaluation.scoring.metrics.statements import with_decimal_points
from evaluation.suites.conversion import Conversion

_LONE_FIGURE = re.compile(r"[^\w]*\d[\d.,\s]*(?:[^\w,]*|[A-Z]{3})")
_EITHER_WAY = re.compile(r"(?<![\w.,$£])[1-9]\d{0,2}([.,])\d{3}(?![.,]?\d)")


@dataclass
class Figures:
    """Spreadsheets part their cells with semicolons or tabs where the comma is the decimal mark."""

    table: Table
    into: Conversion

    def __post_init__(self) -> None:
        answers = (row.cells.get("expected_answer", "") for row in self.table.rows)
        self._has_decimal_commas = any(self.pointed(cell) != cell for cell in answers)

    def pointed(self, cell: str) -> str:
        """With each decimal comma as a point."""
        separator = self.table.separator
        if separator == ";" or (separator == "\t" and _LONE_FIGURE.fullmatch(cell)):
            return with_decimal_points(cell)
        return cell

    def check(self, row: Row) -> None:
        """Tell of an expected figure that could be read in two ways."""
        cell = row.cells.get("expected_answer", "")
        is_lone = _LONE_FIGURE.fullmatch(cell)
        if found := _EITHER_WAY.search(cell):
            whole, fraction = found[0].replace(found[1], ""), found[0].replace(",", ".")
            doubt = f"{row.where}: {found[0]} may be {whole} or {fraction}"
            fix = f"Write {whole}, or {fraction}0."
            if self._has_decimal_commas:
                self.into.faults.append(f"{doubt}, as this file has decimal commas. {fix}")
            elif is_lone and self.table.separator == ";":
                taken = whole if found[1] == "," else fraction
                self.into.warnings.append(f"{doubt}, and is read as {taken}. {fix}")
        elif is_lone and with_decimal_points(cell) != self.pointed(cell):
            self.into.warnings.append(
                f"{row.where}: {cell} is read as separate figures. For one figure, write "
                f"{with_decimal_points(cell)}; for several, put a space after each comma."
            )
