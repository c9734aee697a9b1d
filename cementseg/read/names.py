"""Mix, specimen, condition and magnification, proposed from the paths of images.

`name_words` knows single words, `file_names` reads a file's own name, `name_paths` takes paths apart and
`mix_level` finds the folder that is the mix. Here the rest of each path gets its meaning.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cementseg.grouping import grouped
from cementseg.read.mix_level import down_to_mixes
from cementseg.read.name_paths import NamedPath, read_paths
from cementseg.read.name_words import (
    EXPOSURE,
    GAPS,
    LABEL,
    LEVEL,
    SORTING,
    SPECIMEN,
    SPECIMEN_WORDS,
    key,
    offered,
    split_specimen,
    without,
)
from cementseg.read.units import plain

OFFERED_MIXES = ("Control", "GF", "GF+MS")

_ANY_SPECIMEN = re.compile(r"^(?:(?:specimen|spec|sample|replicate|rep|s) )+(?=\w)")
_KIND_OF_SPECIMEN = re.compile(rf"^(?:{SPECIMEN_WORDS}) (?=\w)")


@dataclass(frozen=True)
class Naming:
    """What a path says about its image. A text is "" when nothing names it."""

    mix: str
    specimen: str
    magnification: float | None
    condition: str = ""


def propose(files: Sequence[str]) -> list[Naming]:
    """Read `mix/specimen/image`, `mix/image` or, failing those, a name like `GF_x500_3.jpg`.

    The files are judged together: a folder around all of them may be a mere wrapper.
    """
    paths = down_to_mixes(read_paths(files))
    places = defaultdict(set)
    for path in paths:
        places[key(_mix(path))].add(_place(path))
    # May/GF beside June/GF is kept apart; May/Control beside June/GF is simply compared.
    spread = any(len(found) > 1 for found in places.values())
    return [
        Naming(*naming)
        for naming in zip(
            unify([_mix(path) for path in paths]),
            unify([_specimen(path)[0] for path in paths]),
            map(_magnification, paths),
            unify([_condition(path, _place(path) if spread else ()) for path in paths]),
            strict=True,
        )
    ]


def unify(names: Sequence[str]) -> list[str]:
    """Give names that differ only in case and spacing one spelling: the offered one, or the first seen."""
    first: dict[str, str] = {}
    return [
        offered(name) or first.setdefault(key(name), " ".join(unicodedata.normalize("NFC", name).split()))
        for name in names
    ]


def unify_specimens(names: Sequence[str]) -> list[str]:
    """Within a mix, `cube3`, `Cube 03`, `S3` and `3` are one; the last two only if there is no `prism3`."""
    keys = {name: _specimen_key(name) for name in dict.fromkeys(names)}
    first = {own: name for name, own in reversed(keys.items())}
    rivals = grouped(filter(_KIND_OF_SPECIMEN.match, first), lambda own: _KIND_OF_SPECIMEN.sub("", own))
    in_full = {_KIND_OF_SPECIMEN.sub("", own): own for own, *others in rivals if not others}
    return [first[in_full.get(keys[name], keys[name])] for name in names]


def _specimen_key(name: str) -> str:
    """Its words and numbers, without idle zeros or a word that only says "specimen"."""
    parts = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|[^\w\s#.-]", plain(name))
    text = " ".join(re.sub(r"^0+(?=\d)|\.0$", "", part) for part in parts if part not in ("no", "nr"))
    return _ANY_SPECIMEN.sub("", text) or name


def _mix(path: NamedPath) -> str:
    text = path.folders[0].text if path.folders else ""
    if SPECIMEN.search(text) and not path.inner:  # GF_cube2/1.tif
        text = split_specimen(text)[0]
    return text or path.file.mix


def _place(path: NamedPath) -> tuple[str, ...]:
    """The folders above the mix, such as a month or a batch."""
    return tuple(folder.name for folder in path.above if folder.name and not SPECIMEN.fullmatch(folder.name))


def _specimen(path: NamedPath) -> tuple[str, list[str]]:
    """The specimen, and the folders between it and the mix. A folder in doubt makes no replicate."""
    names = [name for name, _ in map(_inner_folder, path.inner) if name]
    if len(names) > 1 and key(names[0]) == key(_mix(path)):  # left by unpacking GF.zip into GF
        names = names[1:]
    for looks_like_one in (SPECIMEN.search, LABEL.fullmatch):
        for at, name in enumerate(names):
            if looks_like_one(name):
                return name, names[:at]
    if len(names) == 1 and not path.file.specimen:
        return names[0], []
    outer = (SPECIMEN.search(folder.name) for folder in path.above + path.folders[:1])
    return next((match[0] for match in outer if match), "") or path.file.specimen, names


def _inner_folder(name: str) -> tuple[str, list[str]]:
    """Of a folder below the mix: what may name a specimen, and what that went through.

    `cube1 top 400C` gives cube1 and 400C; `Site 2` and `low mag` give nothing.
    """
    treatments = []
    for pattern in (EXPOSURE, LEVEL):
        treatments += pattern.findall(name)
        name = without(name, pattern.finditer(name))
    rest = without(name, SORTING.finditer(name))
    return rest if rest.strip(GAPS) else "", treatments


def _magnification(path: NamedPath) -> float | None:
    """The file's, or that of the nearest folder. X10 as a mix is none."""
    top, others = path.folders[:1], path.above + path.folders[1:]
    zooms = [folder.magnification for folder in (*reversed(others), *top) if folder.name or folder not in top]
    return next(filter(None, [path.file.magnification, *zooms]), None)


def _condition(path: NamedPath, place: tuple[str, ...]) -> str:
    """All that the path says besides mix and specimen, in one order."""
    in_folders = [state for folder in path.above + path.folders for state in folder.conditions]
    treatments = [word for name in path.inner for word in _inner_folder(name)[1]]
    exposures = [word for word in (*treatments, *path.file.exposures) if key(word) not in key(_mix(path))]
    states = (*place, *_specimen(path)[1], *in_folders, *path.file.conditions, *exposures)
    in_mix = {key(state) for top in path.folders[:1] for state in top.conditions if state in top.text}
    distinct = {key(state): state for state in states if key(state) not in in_mix}
    return " ".join(distinct[state] for state in sorted(distinct))
