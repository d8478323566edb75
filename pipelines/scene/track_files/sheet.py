"""Delimited text as people and spreadsheets save it."""

import csv
import io
import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pipelines import limits
from pipelines.arrays import Floats
from pipelines.errors import InputError

_DELIMITERS = ";\t,| "  # Semicolons and tabs first, since files with those may have commas in their numbers.
_BLANKS = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([,.])\d{3}(?!\1)[.,]\d+|( )\d{3}(?:[.,]\d+)?)")
"""Thousands that cannot be taken for decimals, such as 1,234.5 or 1 234."""
_PLAIN = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "-  ")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet:
    """The rows of numbers, and the line of names above them if there is one. Titles and comments are skipped."""

    def __init__(self, content: bytes, *, source: str) -> None:
        self.source = source
        try:
            text = content.decode(json.detect_encoding(content))
            _check_size(text, source=source)
            rows = _split(unicodedata.normalize("NFC", text).translate(_PLAIN))
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{source}: not a table in UTF-8 text; save it as CSV UTF-8") from error
        first = next((n for n, row in enumerate(rows) if _is_data(row)), len(rows))
        # Rows for unseen points may lie between the header and the first point. They hold a frame's number, or blanks.
        names = [n for n, row in enumerate(rows[:first]) if _is_names(row)]
        self.header: list[str] = rows[names[-1]].cells if names else []
        first = names[-1] + 1 if names else next((n for n, row in enumerate(rows) if not _is_title(row)), first)
        self.rows = [row for row in rows[first:] if row.cells != self.header and not _is_comment(row)]
        self.width = max((len(row.cells) for row in self.rows), default=0)

    def fault(self, row: Row, message: str) -> InputError:
        return InputError(f"{self.source}: line {row.line}: {message}")

    def numbers(self, columns: Sequence[int], *, blanks: bool = False) -> Floats:
        """(rows, columns). An empty cell is NaN, if `blanks` are allowed."""
        cells = [_ungrouped(row.cell(column)) for row in self.rows for column in columns]
        rows = [row for row in self.rows for _ in columns]
        values = [self._number(row, cell, blanks) for row, cell in zip(rows, cells, strict=True)]
        commas = [(row, cell) for row, cell in zip(rows, cells, strict=True) if "," in cell]
        points = any("." in cell for cell in cells)
        if commas and (points or all(_THOUSANDS.fullmatch(cell) for _, cell in commas)):
            row, cell = commas[0]
            raise self.fault(
                row, f"the comma in {cell!r} could mark decimals or thousands; write every number like 1234.5"
            )
        return np.array(values, np.float64).reshape(len(self.rows), len(columns))

    def _number(self, row: Row, cell: str, blanks: bool) -> float:
        if _NUMBER.fullmatch(cell) and math.isfinite(value := float(cell.replace(",", "."))):
            return value
        if blanks and cell.lower() in _BLANKS:
            return math.nan
        cause = f"{reprlib.repr(cell)} is not a plain number" if cell else "a number is missing"
        raise self.fault(row, f"{cause}; write it like 1234.5, or remove the line")


def _check_size(text: str, *, source: str) -> None:
    if max(map(text.count, "\r\n")) > limits.TABLE_LINES:
        raise InputError(f"{source}: the table has over {limits.TABLE_LINES:,} lines; use a shorter one")
    if max(map(text.count, _DELIMITERS)) > limits.TABLE_CELLS:
        raise InputError(f"{source}: the table has over {limits.TABLE_CELLS:,} cells; use a smaller one")


def _split(text: str) -> list[Row]:
    """By the first delimiter that parts most of the lines. Rows lose their empty last cells, and empty rows go."""
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
        parted = [len(row.cells) > 1 for row in rows if not _is_comment(row)]
        if 2 * sum(parted) >= len(parted):
            break
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
    return rows


def _ungrouped(cell: str) -> str:
    return cell.replace(found[1] or found[2], "") if (found := _GROUPED.fullmatch(cell)) else cell


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and not (_is_data(row) or _SPREADSHEET_ERROR.fullmatch(row.cells[0]))


def _is_data(row: Row) -> bool:
    return sum(bool(_NUMBER.fullmatch(_ungrouped(cell))) for cell in row.cells) > 1


def _is_title(row: Row) -> bool:
    numbers = (_NUMBER.fullmatch(_ungrouped(cell)) for cell in row.cells)
    return not any(numbers) and any(cell.lower() not in _BLANKS for cell in row.cells)


def _is_names(row: Row) -> bool:
    return _is_title(row) and sum(cell.lower() not in _BLANKS for cell in row.cells) > 1


def as_csv(rows: Iterable[Sequence[object]], *, encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(encoding)


def guarded(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
