"""Measurements as the bytes of a CSV file."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

from dcod_core.measure import MeasuredObject, Objects, Profile

Cell = str | float | None

_OBJECT_COLUMNS = [name for name in MeasuredObject._fields if name != "box"]
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def table_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """UTF-8 with the mark that Excel needs to read it so."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (header, *rows):
        writer.writerow(map(_cell, row))
    return text.getvalue().encode("utf-8-sig", errors="replace")


def objects_csv(results: Iterable[tuple[str, Objects]]) -> bytes:
    """The objects of one or more results, each under its name."""
    rows = (
        [name, *(getattr(row, column) for column in _OBJECT_COLUMNS)]
        for name, objects in results
        for row in objects.rows
    )
    return table_csv(["result", *_OBJECT_COLUMNS], rows)


def profile_csv(profile: Profile) -> bytes:
    return table_csv(Profile._fields, zip(*(column.tolist() for column in profile), strict=True))


def loss_csv(misfits: Sequence[float]) -> bytes:
    return table_csv(["step", "misfit"], enumerate(misfits, 1))


def _cell(value: Cell) -> str:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    if value is None or math.isnan(value):
        return ""
    return str(int(value)) if isinstance(value, int) else f"{value:.7g}"
