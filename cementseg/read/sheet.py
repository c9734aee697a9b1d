"""The sample sheet: what the user says about each image, and the strengths of the mixes."""

from collections.abc import Sequence
from dataclasses import dataclass

from cementseg.micrograph import InputError
from cementseg.read.matching import FileIndex, some
from cementseg.read.name_words import AGE, key, without
from cementseg.read.names import Naming, propose, unify, unify_specimens
from cementseg.read.sheet_columns import IMAGE_COLUMNS, header_score, unused_columns
from cementseg.read.sheet_rows import Record, read_records
from cementseg.read.table import read_tables

MAX_SHEET_BYTES = 10 * 10**6
MAX_SHEET_LINES = 200_000


@dataclass(frozen=True)
class Sheet:
    """`images` maps a file to its filled cells among IMAGE_COLUMNS; `strengths` are (mix, condition, MPa).

    `problems` are sentences about rows and columns that were left out.
    """

    images: dict[str, dict[str, str | float]]
    strengths: list[tuple[str, str, float]]
    problems: list[str]


@dataclass(frozen=True)
class _Match:
    """A row, the files that it can mean, and what the path says of its one file."""

    record: Record
    files: list[str]
    naming: Naming

    def condition(self, age: str = "") -> str:
        """The row's condition column, or else the path's, joined with the row's age and treatments."""
        record, age = self.record, age or self.record.text("age")
        rest = record.text("condition") or self.naming.condition
        if age:
            rest = without(rest, AGE.finditer(rest))
        added = [part for part in record.treatments if key(part) not in map(key, (rest, *rest.split()))]
        return " ".join(filter(None, (age, *added, rest)))


def read_sheet(data: bytes, files: Sequence[str], naming_paths: Sequence[str] | None = None) -> Sheet:
    """Read a CSV, TSV or xlsx sheet about `files`. An unusable or ambiguous value raises InputError.

    `naming_paths` holds each file's Source.naming_path. A row's folders must agree with it.
    """
    if len(data) > MAX_SHEET_BYTES:
        raise InputError(f"The sheet is over {MAX_SHEET_BYTES // 10**6} MB. Save only its table, as CSV.")
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_SHEET_LINES:
        raise InputError(f"The sheet has over {MAX_SHEET_LINES:,} lines. Save only its filled rows, as CSV.")
    tables = read_tables(data, header_score)
    if not tables:
        raise InputError(
            "The sheet has no header row. It needs the column 'file' with any of "
            f"{', '.join(IMAGE_COLUMNS)}, or the columns 'mix' and 'strength_mpa'."
        )
    records = [record for table in tables for record in read_records(table)]
    _unify_spellings(records)
    index = FileIndex(files, naming_paths)
    namings = dict(zip(files, propose(naming_paths or files), strict=True))
    matches = [_match(record, index, namings) for record in records]
    problems = [*(unused_columns(table.header) for table in tables), *map(_mismatch, matches)]
    return Sheet(_images(matches), _strengths(matches), list(filter(None, problems)))


def _unify_spellings(records: list[Record]) -> None:
    for column in ("mix", "specimen", "condition", "age", "instrument"):
        filled = [record for record in records if column in record.values]
        for record, name in zip(filled, unify([record.text(column) for record in filled]), strict=True):
            record.values[column] = name


def _match(record: Record, index: FileIndex, namings: dict[str, Naming]) -> _Match:
    """Where every folder has a `001.tif`, the row's mix, specimen and age tell which is meant."""
    name = record.text("file")
    found = index.find(name)
    if len(found) > 1:
        found = _agreeing(record, {file: namings[file] for file in found}) or found
    if len(found) == 1:
        return _Match(record, found, namings[found[0]])
    # A strength still counts if its image is not in this run.
    return _Match(record, found, propose([name])[0] if name and record.strengths else Naming("", "", None))


def _agreeing(record: Record, namings: dict[str, Naming]) -> list[str]:
    """The files whose paths say nothing against the row, and say its mix if it has one."""
    mix, age = key(record.text("mix")), key(record.text("age") or record.text("condition"))
    files = [file for file, naming in namings.items() if mix in ("", key(naming.mix))]
    own, *specimens = unify_specimens([record.text("specimen"), *(namings[file].specimen for file in files)])
    return [
        file
        for file, specimen in zip(files, specimens, strict=True)
        if _agree(own, specimen) and _agree(age, key(namings[file].condition))
    ]


def _agree(one: str, other: str) -> bool:
    return one == other or not one or not other


def _mismatch(match: _Match) -> str:
    record, found = match.record, match.files
    start, name = f"Sheet, {record.where}:", record.text("file")
    if len(found) > 1:
        return f"{start} '{name}' fits {some(found)}, and is used for none. Write its folder too."
    if name and not found:
        return f"{start} '{name}' is not among the images. Check its spelling and extension."
    if not name and record.values and not record.strengths:
        return f"{start} the row has neither a file nor a strength, so it is left out."
    return ""


def _images(matches: list[_Match]) -> dict[str, dict[str, str | float]]:
    images: dict[str, dict[str, str | float]] = {}
    for match in (match for match in matches if len(match.files) == 1):
        record, file = match.record, match.files[0]
        known, values = images.setdefault(file, {}), record.values
        if record.treatments or "age" in values:
            values = values | {"condition": match.condition()}
        for column, value in values.items():
            if column in IMAGE_COLUMNS and known.setdefault(column, value) != value:
                raise InputError(
                    f"Sheet, {record.where}: {file} gets the {column} '{value}', but a row above "
                    f"gave it '{known[column]}'. Keep one row a file, and write its folder too."
                )
    return images


def _strengths(matches: list[_Match]) -> list[tuple[str, str, float]]:
    """A row without a file is one test. On image rows, a figure counts once for each specimen."""
    tests = {}
    for match in matches:
        record = match.record
        mix = record.text("mix") or match.naming.mix
        source = (record.text("specimen") or match.naming.specimen) if record.text("file") else record.where
        for age, strength in record.strengths.items():
            if not mix:
                raise InputError(
                    f"Sheet, {record.where}: the strength {strength:g} has no mix. Write the mix beside it."
                )
            test = (mix, match.condition(age), strength)
            tests[source, test] = test
    return list(tests.values())
