"""Paths taken apart into what each folder's name, and the file's, can mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cementseg.read import name_words as words
from cementseg.read.file_names import FileName, read_file_names

_STORAGE = re.compile(rf"(?:(?:{words.STORAGE_WORDS}){words.END}[\W_]*)*", re.I)


@dataclass(frozen=True)
class Folder:
    """`GF heated x500` has the `text` "GF heated", which serves if it is a mix, and the `name` "GF".

    `name` is "" for a folder that only sorts or stores, such as `28d`, `x500` or `SEM images`.
    """

    text: str
    name: str
    magnification: float | None
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class NamedPath:
    """`folders` starts at the mix, once those `above` it are set aside."""

    folders: tuple[Folder, ...]
    file: FileName
    above: tuple[Folder, ...] = ()

    @property
    def inner(self) -> list[str]:
        """The names of the folders inside the first."""
        return [folder.name for folder in self.folders[1:] if folder.name]


def read_folder(typed: str, counted: set[str]) -> Folder:
    """`counted` comes from `name_words.lettered`."""
    before, magnification, after = words.split_magnification(re.sub(r"(?i)\.zip$", "", typed))
    text = f"{before} {after}".strip()
    name, conditions = words.split_conditions(text, counted)
    if words.is_known_mix(name) and all(map(words.AGE.fullmatch, conditions)):  # GF 7d beside GF 28d
        text = name
    return Folder(text or typed, "" if _STORAGE.fullmatch(name) else name, magnification, conditions)


def read_paths(files: Sequence[str]) -> list[NamedPath]:
    """Folders that say nothing, like `SEM images`, are left out."""
    typed = [file.split("/")[:-1] for file in files]
    names = {name for path in typed for name in path}
    counted = words.lettered(names)
    read = {name: read_folder(name, counted) for name in names}
    telling = {
        name for name, folder in read.items() if folder.name or folder.magnification or folder.conditions
    }
    file_names = read_file_names([PurePosixPath(file).stem for file in files])
    return [
        NamedPath(tuple(read[name] for name in path if name in telling), file)
        for path, file in zip(typed, file_names, strict=True)
    ]
