"""What the headers of a sample sheet mean, however they are typed."""

import re
from dataclasses import dataclass

from cementseg.grouping import grouped
from cementseg.micrograph import InputError
from cementseg.read.name_words import AGE
from cementseg.read.table import Cell, Row
from cementseg.read.units import PER_PIXEL, plain

IMAGE_COLUMNS = ("mix", "specimen", "condition", "modality", "pixel_size_um", "magnification", "instrument")

# Headers are matched in lower case with single spaces between their words. The group is the unit.
_ID = "(?: ?(?:names?|id|no|nr|number))?"
_UNIT = r"(?: ?(?:in )?([μu]m?|nm|[pmc]?m|microns?|\w+met[er]+s?)|(?:(?: in)? (\w{1,2}(?:/\w+)?)))?"
_HEADERS = {
    "file": "(?:image ?)?file ?(?:names?|path|s)?|(?:image|picture|photo|micrograph) ?(?:name|path)?|path",
    "mix": f"(?:mix|mixture|mix ?design|group){_ID}",
    "specimen": f"(?:specimen|sample|cube|replicate){_ID}",
    "condition": "conditions?",
    "age": "(?:curing )?age(?: in)?(?: (d|days?|h|hours?|weeks?))?",
    "treatment": "(?:treatment|curing|exposure|drying|preparation)(?: (?:method|regime|type))?"
    "|(?:curing |exposure )?temp(?:erature)?(?: c)?|load level",
    "modality": "modality|image ?type",
    "instrument": "instrument|microscope",
    "pixel_size_um": rf"(?:pixel|px) ?(?:size|width){_UNIT}(?:{PER_PIXEL})?"
    rf"|(?:scale|resolution)?{_UNIT}{PER_PIXEL}",
    "magnification": "mag(?:n|nification)? ?(k)?[x×]?",
    "strength_mpa": r"(?:(?:compressive ?)?strength|f ?c[um]?|ucs)(?: at)?"
    r" ?(?:in )?([kmg]pa|[pk]si|k?n(?:/mm2)?)?",
}
_REMARKS = re.compile("(?:comment|note|remark)s?")


@dataclass(frozen=True)
class Column:
    """`name` is a key of the known headers, or "". `age` is that of a header like `28 d strength`."""

    at: int
    header: str
    name: str
    unit: str = ""
    age: str = ""


def header_score(cells: list[Cell]) -> int:
    """How many kinds of column a row names, if they are enough for a sheet; else 0."""
    names = {_recognise(0, str(cell)).name for cell in cells} - {""}
    return len(names) if "file" in names or {"mix", "strength_mpa"} <= names else 0


def used_columns(header: Row) -> list[Column]:
    """One column of each kind, but every treatment, and a strength for each age."""
    known = [column for at, cell in enumerate(header.cells) if (column := _recognise(at, str(cell))).name]
    used = []
    for rivals in grouped(known, lambda one: one.at if one.name == "treatment" else (one.name, one.age)):
        best = [column for column in rivals if plain(column.header).startswith(column.name)] or rivals
        if len(best) > 1:
            raise InputError(
                f"Sheet, {header.where}: '{best[0].header}' and '{best[1].header}' both mean {best[0].name}. "
                "Rename or remove one of the two columns."
            )
        used.append(best[0])
    return used


def unused_columns(header: Row) -> str:
    """A sentence about the columns that are not read, or "". Remarks go without saying."""
    used = {column.at for column in used_columns(header)}
    unused = [
        f"'{cell}'"
        for at, cell in enumerate(header.cells)
        if cell != "" and at not in used and not _REMARKS.fullmatch(plain(str(cell)))
    ]
    known = ", ".join(("file", *IMAGE_COLUMNS, "strength_mpa"))
    sentence = f"Sheet, {header.where}: not used: {', '.join(unused)}. The known columns are {known}."
    return sentence if unused else ""


def _recognise(at: int, header: str) -> Column:
    age = AGE.search(header)
    words = " ".join(re.findall(r"(?:[^\W_]|[/×])+", plain(AGE.sub(" ", header)))).replace(" / ", " ")
    words = re.sub(r" (?=p(x|ixel)$)", "/", words.replace(" per ", "/"))
    words = re.sub(r"(?<=size)/|(?<=strength)/", " ", words)
    for name, pattern in _HEADERS.items():
        if (match := re.fullmatch(pattern, words)) and (name == "strength_mpa" or not age):
            return Column(at, header, name, next(filter(None, match.groups()), ""), age[0] if age else "")
    return Column(at, header, "")
