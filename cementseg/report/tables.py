"""Tables as files for a spreadsheet."""

import csv
import io
from collections.abc import Callable

import numpy as np
import pandas as pd

from cementseg.report.results import Results
from cementseg.report.svg import NOT_IN_XML

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SHEET_ROWS = 1_048_575  # Excel's limit, less the header
_ROWS_AT_ONCE = 20_000  # as text, a row takes ten times its memory
TABLES: dict[str, Callable[[Results], pd.DataFrame]] = {  # by the name of the file and the sheet
    "images": lambda results: results.images.assign(
        pixel_size_band=results.images.file.map(results.comparison.images.set_index("file").pixel_size_band)
    ),
    "cracks": lambda results: results.cracks,
    "overview": lambda results: results.comparison.overview,
    "specimens": lambda results: results.comparison.specimens,
    "mixes": lambda results: results.with_strength(results.comparison.mixes),
    "comparisons": lambda results: results.comparison.comparisons,
    "check": lambda results: results.comparison.check.mixes,
}


def csv_bytes(table: pd.DataFrame, decimal_comma: bool = False) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles µ and ².

    Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers never do.
    """
    separator, decimal = ";," if decimal_comma else ",."
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(table.columns)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        writer.writerows(zip(*(_cells(column, decimal) for _, column in part.items()), strict=True))
    return text.getvalue().encode("utf-8-sig")


def _cells(column: pd.Series, decimal: str) -> list[str]:
    """Each distinct value is written out once, which takes a fraction of the time of `to_csv`."""
    codes, values = pd.factorize(column)
    if column.dtype.kind == "f":
        texts = [f"{value:.12g}".replace(".", decimal) for value in values.tolist()]
    else:
        texts = [f"'{value}" if _reads_as_formula(value) else str(value) for value in values.tolist()]
    return np.array([*texts, ""], object)[codes].tolist()  # a missing value has the code -1


def workbook_bytes(results: Results) -> bytes:
    """One xlsx: the findings, then a sheet for each table. A table too long for a sheet continues on more."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) or value == float("inf") else value
        text = WriteOnlyCell(sheet, NOT_IN_XML.sub("", value))
        text.data_type = "s"  # openpyxl takes "=1+1" for a formula and "#N/A" for an error
        return text

    book = Workbook(write_only=True)
    findings = pd.DataFrame({"findings": results.comparison.sentences + results.comparison.check.sentences})
    for name, table in [("findings", findings), *((name, make(results)) for name, make in TABLES.items())]:
        for part, start in enumerate(range(0, max(len(table), 1), SHEET_ROWS), 1):
            sheet = book.create_sheet(name if part == 1 else f"{name} {part}")
            sheet.freeze_panes = "A2"
            for place, heading in enumerate(table.columns, 1):
                sheet.column_dimensions[get_column_letter(place)].width = max(len(heading) + 2, 14)
            sheet.append(list(table.columns))
            for row in table.iloc[start : start + SHEET_ROWS].itertuples(index=False):
                sheet.append([cell(value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _reads_as_formula(value: object) -> bool:
    return isinstance(value, str) and value.startswith(FORMULA_STARTS)
