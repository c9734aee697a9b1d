"""The rows of a sample sheet, with each cell read as its column needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cementseg.micrograph import InputError
from cementseg.read.sheet_columns import Column, used_columns
from cementseg.read.table import Cell, Row, Table
from cementseg.read.units import (
    NUMBER,
    DecimalMark,
    decimal_mark,
    parse_length_um,
    parse_magnification,
    parse_number,
    plain,
)

MAX_STRENGTH_MPA = 1000  # above any cement; a larger figure is in kPa or psi

_NUMBERS = ("pixel_size_um", "magnification", "strength_mpa")
_EMPTY = {"", "-", "--", "–", "—", "n/a", "#n/a", "n.a.", "nan", "null"}
_EMPTY_NUMBER = {"na", "none", "?", "unknown"}
_DITTO = {'"', "''", "”", "〃", "ditto", "same", "same as above"}
_SUMMARY = re.compile(
    r"(?:(?:.* )?(?:mean|average)|total|sum|avg|median|sd|st(?:d|andard)?\.? ?dev(?:iation)?|std|cov|cv)"
    r"[.:]?(?: ?[(\[].*| of .*)?"
)
_MODALITIES = {"sem": "sem|esem|se|bse|sem (se|bse)", "photo": "photo(graph)?s?|camera|optical"}
_MPA_PER_UNIT = {"mpa": 1, "n/mm2": 1, "kpa": 1e-3, "gpa": 1e3, "psi": 0.006894757, "ksi": 6.894757}


@dataclass(frozen=True)
class Record:
    """A row's filled cells by column name. `strengths` are in MPa, by the age in their header or ""."""

    where: str
    values: dict[str, Cell] = field(default_factory=dict)
    treatments: list[str] = field(default_factory=list)
    strengths: dict[str, float] = field(default_factory=dict)

    def text(self, column: str) -> str:
        return str(self.values.get(column, ""))


def read_records(table: Table) -> list[Record]:
    """An unusable or ambiguous cell raises InputError. Rows of means and totals are passed over."""
    columns = used_columns(table.header)
    decimal = _decimal_mark(table, columns)
    return [_record(row, columns, decimal) for row in _whole_rows(table) if not _is_summary(row, columns)]


def _whole_rows(table: Table) -> Iterator[Row]:
    """Each row as wide as the header, with the cell above in place of a ditto mark."""
    width, delimiter = len(table.header.cells), table.delimiter
    cells: list[Cell] = [""] * width
    for row in table.rows:
        if any(row.cells[width:]):
            raise InputError(
                f"Sheet, {row.where}: '{delimiter.join(map(str, row.cells))}' has more cells than the "
                f"header. Put quotes around a cell that holds '{delimiter}', or write decimals with a point."
            )
        if delimiter and any(
            line.count(delimiter) >= width - 1 for line in str(row.cells[-1]).splitlines()[1:]
        ):
            raise InputError(f"Sheet, {row.where}: a quote is opened and never closed. Remove or close it.")
        cells = [
            above if plain(str(cell)) in _DITTO else cell
            for above, cell in zip(cells, [*row.cells, *[""] * width], strict=False)
        ]
        yield Row(row.where, cells)


def _is_summary(row: Row, columns: list[Column]) -> bool:
    """Whether Mean, SD or the like stands in place of the file or, without one, ahead of the strength."""
    place = {column.name: column.at for column in reversed(columns)}
    labels = [plain(str(cell)) for cell in row.cells]
    if "file" in place and labels[place["file"]]:
        return bool(_SUMMARY.fullmatch(labels[place["file"]]))
    return any(
        _SUMMARY.fullmatch(label) and not (at == place.get("mix") and len(label) == 2)  # a mix may be SD
        for at, label in enumerate(labels[: place.get("strength_mpa")])
    )


def _decimal_mark(table: Table, columns: list[Column]) -> DecimalMark | None:
    """The mark that the sheet's own numbers show. Semicolons between cells speak for a comma."""
    places = [column.at for column in columns if column.name in ("pixel_size_um", "strength_mpa")]
    cells = [cell for row in table.rows for at, cell in enumerate(row.cells) if at in places]
    numbers = re.findall(NUMBER, "|".join(plain(cell) for cell in cells if isinstance(cell, str)))
    marks = {decimal_mark(number) for number in numbers} - {None}
    if not marks and table.delimiter == ";" and any("," in number for number in numbers):
        return ","
    return marks.pop() if len(marks) == 1 else None


def _record(row: Row, columns: list[Column], decimal: DecimalMark | None) -> Record:
    record = Record(row.where)
    for column in columns:
        cell = row.cells[column.at]
        if plain(str(cell)) in (_EMPTY | _EMPTY_NUMBER if column.name in _NUMBERS else _EMPTY):
            continue
        try:
            value = _value(column, cell, decimal)
        except InputError as error:
            raise InputError(f"Sheet, {row.where}, column '{column.header}': {error}") from None
        if column.name == "strength_mpa":
            record.strengths[column.age] = float(value)
        elif column.name == "treatment":
            record.treatments.append(str(value))
        else:
            record.values[column.name] = value
    return record


def _value(column: Column, cell: Cell, decimal: DecimalMark | None) -> Cell:
    name, unit = column.name, column.unit
    text = cell if isinstance(cell, str) else f"{cell:.15g}"
    if isinstance(cell, float) and name in _NUMBERS:
        # A stored number is never in doubt; a fourth decimal keeps 1.234 from looking like thousands.
        text = re.sub(r"\.\d{3}$", r"\g<0>0", text)
    bare = re.fullmatch(NUMBER, plain(text))
    match name:
        case "pixel_size_um":
            return parse_length_um(text, unit, decimal)
        case "magnification":
            return parse_magnification(text + unit if bare else text, decimal)
        case "strength_mpa":
            return _strength_mpa(text, unit, decimal)
        case "modality":
            return _modality(text)
        case "age" if bare:
            return f"{parse_number(text, decimal):g} {unit}".strip()
        case "treatment" if bare:
            return f"{column.header} {text}"
        case "file":
            return text.strip('"')  # Windows' "Copy as path" adds them
    return " ".join(text.split())


def _strength_mpa(text: str, unit: str, decimal: DecimalMark | None) -> float:
    match = re.fullmatch(rf"({NUMBER}) ?([a-z][\w/]*)?", plain(text))
    factor = _MPA_PER_UNIT.get(match[2] or unit or "mpa") if match else None
    if match and factor and 0 < (strength := parse_number(match[1], decimal) * factor) <= MAX_STRENGTH_MPA:
        return strength
    raise InputError(
        f"'{text}' is not a strength between 0 and {MAX_STRENGTH_MPA} MPa. "
        "Write one number a row, like 42.5, in MPa or with kPa, psi or N/mm² beside it."
    )


def _modality(text: str) -> str:
    for modality, pattern in _MODALITIES.items():
        if re.fullmatch(pattern, " ".join(re.findall(r"\w+", plain(text)))):
            return modality
    raise InputError(f"'{text}' is no modality. Write sem or photo.")
