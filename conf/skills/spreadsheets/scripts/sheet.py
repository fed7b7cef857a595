#!/usr/bin/python3
"""Look into a workbook or a CSV file. Every value comes with its address."""

import argparse
import csv
import datetime
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from itertools import islice, repeat
from pathlib import Path
from typing import Any

try:
    import openpyxl
    from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
except ImportError:
    sys.exit("openpyxl is missing: the user must run `apt install python3-openpyxl`")

OUTPUT_LIMIT = 20_000
CELL_LIMIT = 300
GROUP_LIMIT = 10_000
STREAM_ABOVE = 10_000_000  # bytes of XML; a larger workbook is not held in memory

Rows = Callable[[], Iterable[Sequence[Any]]]


@dataclass
class Sheet:
    name: str
    size: str
    values: Rows
    formulas: Rows = lambda: repeat(())
    merged: list[str] = field(default_factory=list)
    charts: list[Any] = field(default_factory=list)


def open_xlsx(path: Path) -> Iterator[Sheet]:
    with zipfile.ZipFile(path) as archive:
        streamed = sum(part.file_size for part in archive.infolist()) > STREAM_ABOVE
    cached, written = (
        openpyxl.load_workbook(path.open("rb"), streamed, data_only=only) for only in (True, False)
    )

    def rows(sheet: Any) -> Rows:
        return lambda: sheet.iter_rows(min_row=1, min_col=1, values_only=True)

    for tab in written.worksheets:
        size = f"{tab.max_row or 'many'} rows, {tab.max_column or 'some'} columns"
        sheet = Sheet(tab.title, size, rows(cached[tab.title]), rows(tab))
        if streamed:
            sheet.size += "; too large to list merged ranges and charts"
        else:
            sheet.merged, sheet.charts = sorted(map(str, tab.merged_cells.ranges)), tab._charts
        sheet.size += "" if tab.sheet_state == "visible" else "; hidden"
        yield sheet


def open_xls(path: Path) -> Iterator[Sheet]:
    try:
        import xlrd
    except ImportError:
        sys.exit("xlrd is missing: the user must run `apt install python3-xlrd`")
    book = xlrd.open_workbook(path, formatting_info=True)

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def rows(sheet: Any) -> Rows:
        return lambda: ([value(cell) for cell in row] for row in sheet.get_rows())

    for tab in book.sheets():
        size = f"{tab.nrows} rows, {tab.ncols} columns; xls shows no formulas or charts"
        merged = [
            f"{address(top + 1, left + 1)}:{address(bottom, right)}"
            for top, bottom, left, right in tab.merged_cells
        ]
        yield Sheet(tab.name, size, rows(tab), merged=merged)


def open_csv(path: Path, encoding: str) -> Iterator[Sheet]:
    def rows() -> Iterator[list[str]]:
        with path.open(encoding=encoding, newline="") as file:
            heading = file.readline(4096)
            file.seek(0)
            yield from csv.reader(file, delimiter=max(",;\t", key=heading.count))

    yield Sheet(path.name, f"{sum(1 for _ in rows())} rows", rows)


def address(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row}"


def show(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, str):
        return repr(value[:CELL_LIMIT] + ("…" if len(value) > CELL_LIMIT else ""))
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def show_row(number: int, values: Sequence[Any], formulas: Sequence[Any], columns: slice) -> str:
    cells = []
    for column, value in list(enumerate(values, 1))[columns]:
        formula = formulas[column - 1] if column <= len(formulas) else None
        if formula != value and isinstance(formula, str) and formula.startswith("="):
            cached = "(no cached value)" if value is None else show(value)
            cells.append(f"{address(number, column)}={cached} [{formula[:CELL_LIMIT]}]")
        elif value not in (None, ""):
            cells.append(f"{address(number, column)}={show(value)}")
    return "  ".join(cells)


def cells(sheet: Sheet, area: str) -> Iterator[str]:
    left, top, right, bottom = range_boundaries(area.upper()) if area else (None,) * 4
    rows = enumerate(zip(sheet.values(), sheet.formulas(), strict=False), 1)
    for number, (values, formulas) in islice(rows, (top or 1) - 1, bottom):
        if line := show_row(number, values, formulas, slice((left or 1) - 1, right)):
            yield line


def info(sheet: Sheet) -> Iterator[str]:
    yield f"{sheet.size}; {len(sheet.charts)} charts" if sheet.charts else sheet.size
    if sheet.merged:
        yield f"{len(sheet.merged)} merged ranges: {' '.join(sheet.merged[:30])}"
    yield from (line[:1000] for line in islice(cells(sheet, ""), 8))


def find(sheet: Sheet, pattern: str) -> Iterator[str]:
    wanted = re.compile(pattern, re.IGNORECASE)
    for number, values in enumerate(sheet.values(), 1):
        if any(value is not None and wanted.search(str(value)) for value in values):
            yield show_row(number, values, (), slice(None))


def totals(sheet: Sheet, by: str, of: str) -> Iterator[str]:
    key, amount = (column_index_from_string(letter) - 1 for letter in (by, of))
    sums: dict[str, tuple[Decimal, int]] = {}
    skipped: list[str] = []
    for number, values in enumerate(sheet.values(), 1):
        row = dict(enumerate(values))
        try:
            value = Decimal(str(row.get(amount)))
        except InvalidOperation:
            skipped += [address(number, amount + 1)] if any(values) and len(skipped) < 20 else []
            continue
        total, count = sums.get(label := show(row.get(key)), (Decimal(), 0))
        sums[label] = total + value, count + 1
        if len(sums) > GROUP_LIMIT:
            sys.exit(
                f"Column {by} has over {GROUP_LIMIT} different values: choose another for --by."
            )
    if skipped:
        yield f"left out, as no numbers (up to 20): {' '.join(skipped)}"
    yield from (
        f"{label}: {total.normalize():f} ({count} rows)" for label, (total, count) in sums.items()
    )


def charts(sheet: Sheet, book: dict[str, Sheet]) -> Iterator[str]:
    def source(data: Any) -> str:
        reference = getattr(data, "numRef", None) or getattr(data, "strRef", None)
        if not reference:
            return str(getattr(data, "v", None) or "not given")
        name, _, area = reference.f.rpartition("!")
        origin = book.get(name.strip("'").replace("''", "'"))
        return f"{reference.f}: {'  '.join(cells(origin, area)) if origin else 'elsewhere'}"[:2000]

    for number, chart in enumerate(sheet.charts, 1):
        yield f"chart {number}: {chart.tagname}"
        for index, series in enumerate((one for part in chart._charts for one in part.series), 1):
            yield f"  series {index}, named {source(series.tx)}"
            yield f"    categories {source(series.cat or series.xVal)}"
            yield f"    values {source(series.val or series.yVal)}"


def report(args: argparse.Namespace) -> Iterator[str]:
    suffix = args.file.suffix.lower()
    opened = (
        open_xlsx(args.file)
        if suffix in (".xlsx", ".xlsm")
        else open_xls(args.file)
        if suffix == ".xls"
        else open_csv(args.file, args.encoding)
    )
    book = {sheet.name: sheet for sheet in opened}
    if args.sheet and args.sheet not in book:
        sys.exit(f"There is no sheet {args.sheet!r}. Give --sheet one of {list(book)}.")
    actions: dict[str, Callable[[Sheet], Iterator[str]]] = {
        "info": info,
        "cells": lambda sheet: cells(sheet, args.range),
        "find": lambda sheet: find(sheet, args.pattern),
        "totals": lambda sheet: totals(sheet, args.by, args.of),
        "charts": lambda sheet: charts(sheet, book),
    }
    for name in [args.sheet] if args.sheet else book:
        yield f"--- sheet {name!r}"
        yield from actions[args.action](book[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["info", "cells", "find", "totals", "charts"])
    parser.add_argument("file", type=Path)
    parser.add_argument("pattern", nargs="?", default=".", help="a regular expression, for find")
    parser.add_argument("--sheet", help="default: all")
    parser.add_argument("--range", default="", help="such as A1:F40")
    parser.add_argument("--by", default="A", help="the column to group by")
    parser.add_argument("--of", default="B", help="the column to add up")
    parser.add_argument("--encoding", default="utf-8-sig", help="of a CSV file")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    size = 0
    try:
        for line in report(args):
            print(line[: OUTPUT_LIMIT - size])
            if (size := size + len(line) + 1) >= OUTPUT_LIMIT:
                print("[there is more: use --sheet, --range, `find` or `totals`]")
                return
    except UnicodeError:
        sys.exit(f"{args.file} is not {args.encoding}: give --encoding, such as cp1252 or utf-16.")
    except Exception as error:  # each library has its own kinds
        sys.exit(
            f"Cannot read {args.file}: {error}. If the arguments are right, it is encrypted "
            "or damaged: ask for a new copy."
        )


if __name__ == "__main__":
    main()
