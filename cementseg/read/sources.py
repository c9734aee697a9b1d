"""The image files in folders, zips and uploads, each with its sidecar. Images are read only on demand."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from cementseg.micrograph import InputError
from cementseg.read.mix_level import top_folder_is_mix
from cementseg.read.tree import (
    IMAGE_SUFFIXES,
    STUDY_DATABASE,
    File,
    clean_path,
    failing,
    free_name,
    is_junk,
    is_zip,
    on_disk,
    walk,
    wanted,
    with_zips_unpacked,
    zip_members,
)

SIDECAR_SUFFIXES = (".hdr", ".txt")
MAX_SIDECAR_BYTES = 10**6


@dataclass(frozen=True)
class Source:
    """One file to analyse.

    `file` is relative to the input folder, with "/". `naming_path` is the path to propose names
    from: `file`, with the input folder's own name in front where that folder is a mix.
    """

    file: str
    naming_path: str
    _image: File = field(repr=False, compare=False)
    _sidecar: File | None = field(default=None, repr=False, compare=False)

    @property
    def size(self) -> int:
        """The number of bytes, known without reading them."""
        return self._image.size

    @property
    def origin(self) -> tuple[str, ...]:
        """Its full path on disk, then its names within zips. An upload has none."""
        return self._image.origin

    def read(self) -> bytes:
        """The file's bytes. Safe to call from any thread; raises InputError."""
        return self._image.read()

    def sidecar(self) -> bytes | None:
        """The text file that the microscope saved beside the image, if there is one."""
        return self._sidecar.read() if self._sidecar else None


def find_images(inputs: Sequence[Path], skip: Sequence[Path] = ()) -> list[Source]:
    """The images in files, folders and zips, in natural order. Folders in `skip` and studies are left out."""
    paths = list({Path(path).resolve(): Path(os.path.abspath(path)) for path in inputs}.values())  # noqa: PTH100
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a closed folder)
            raise InputError(f"{path} does not exist. Give an image file, a folder or a zip.")
        if os.path.exists(path / STUDY_DATABASE):  # noqa: PTH110
            raise InputError(f"{path} is a study. Give the folder of images, and keep the study in another.")
    trees = [path for path in paths if path.is_dir() or is_zip(path.name)]
    paths = [path for path in paths if not any(tree in path.parents for tree in trees)]
    trees = [path for path in paths if path in trees]
    skipped = {Path(folder).resolve() for folder in skip}
    sources = _named_sources([path for path in paths if path not in trees])
    for tree, name in zip(trees, _distinct_names(trees), strict=True):
        if len(trees) == 1 and tree.is_dir():
            sources += _under(tree.name, _sources(with_zips_unpacked(list(walk(tree, "", skipped)))))
        elif len(trees) == 1:
            sources += _zip_sources(on_disk(tree, name))
        elif tree.is_dir():
            sources += _sources(with_zips_unpacked(list(walk(tree, f"{name}/", skipped))))
        else:
            sources += _sources(with_zips_unpacked([on_disk(tree, name)]))
    return _in_order(sources)


def uploaded_images(files: Mapping[str, bytes]) -> list[Source]:
    """The images in a browser upload, whose names may hold relative paths, zips and sidecars."""
    found = [
        File(clean_path(name), len(data), partial(io.BytesIO, data), named="/" not in clean_path(name))
        for name, data in files.items()
    ]
    found = wanted(found)
    if len(found) == 1 and found[0].named and is_zip(found[0].path):
        return _in_order(_zip_sources(found[0]))
    sources = _sources(with_zips_unpacked(found))
    # A folder's name stays if it is a mix, so that GF and Control can be uploaded one after the other.
    if _lone_top(sources) and not top_folder_is_mix([source.file for source in sources], uploaded=True):
        sources = _without_top(sources)
    return _in_order(sources)


def failing_source(file: str, message: str) -> Source:
    """A source whose reading raises InputError with this message."""
    return Source(file, file, failing(file, message))


def _distinct_names(paths: list[Path]) -> list[str]:
    """The paths' names, all with as many parent folders as it takes to tell them apart."""
    names = [path.name for path in paths]
    for depth in range(2, max((len(path.parts) for path in paths), default=0)):
        if len(set(names)) < len(names):
            names = ["/".join(path.parts[-depth:]) for path in paths]
    return names


def _named_sources(paths: list[Path]) -> list[Source]:
    """Files given one by one. Their sidecars count whether or not they were given too."""
    names = dict(zip(paths, _distinct_names(paths), strict=True))
    sources = []
    for folder in dict.fromkeys(path.parent for path in paths):
        given = [replace(on_disk(path, names[path]), named=True) for path in paths if path.parent == folder]
        prefix = given[0].path.removesuffix(PurePosixPath(given[0].path).name)
        beside = [
            on_disk(path, prefix + path.name)
            for path in folder.glob("*")
            if path.suffix.lower() in SIDECAR_SUFFIXES and path not in names
        ]
        found = _sources([file for file in given if not is_junk(PurePosixPath(file.path).name)] + beside)
        sources += found if prefix else _under(folder.name, found)
    return sources


def _zip_sources(archive: File) -> list[Source]:
    """The images of a zip that is the whole input, without the folder that may wrap them."""
    try:
        sources = _sources(zip_members(archive))
    except InputError as error:
        return [failing_source(archive.path, str(error))]
    name = PurePosixPath(archive.path).stem
    top = _lone_top(sources)
    is_mix = top_folder_is_mix([source.file for source in sources], uploaded=True) if top else None
    # Where names do not tell: zip tools call an archive after the folder that it wraps.
    called_after_top = bool(top) and name.startswith(top)
    if is_mix is False or (is_mix is None and called_after_top):
        return _without_top(sources)
    return sources if called_after_top else _under(name, sources)


def _sources(files: list[File]) -> list[Source]:
    """Pair images with sidecars: `name-tif.hdr` (TESCAN) or `name.txt` (JEOL, Hitachi)."""
    texts = {
        file.path.casefold(): file
        for file in files
        if file.path.lower().endswith(SIDECAR_SUFFIXES) and file.size <= MAX_SIDECAR_BYTES
    }
    sources = []
    for file in files:
        if file.named or file.path.lower().endswith(IMAGE_SUFFIXES):
            stem, _, suffix = file.path.casefold().rpartition(".")
            beside = (texts.get(name) for name in (f"{stem}-{suffix[:3]}.hdr", f"{stem}.txt"))
            sidecar = next((text for text in beside if text and text is not file), None)
            sources.append(Source(file.path, file.path, file, sidecar))
    paired = {source._sidecar for source in sources}
    return [source for source in sources if source._image not in paired]


def _lone_top(sources: list[Source]) -> str:
    tops = {source.file.partition("/")[0] if "/" in source.file else "" for source in sources}
    return tops.pop() if len(tops) == 1 else ""


def _without_top(sources: list[Source]) -> list[Source]:
    paths = [source.file.partition("/")[2] for source in sources]
    return [replace(source, file=path, naming_path=path) for source, path in zip(sources, paths, strict=True)]


def _under(folder: str, sources: list[Source]) -> list[Source]:
    """Let the input folder's own name count for naming, if it is a mix."""
    paths = [clean_path(f"{folder}/{source.file}") for source in sources]
    if not folder or not sources or not top_folder_is_mix(paths):
        return sources
    return [replace(source, naming_path=path) for source, path in zip(sources, paths, strict=True)]


def _natural_key(source: Source) -> tuple[list[list[str | int]], str]:
    def pieces(name: str) -> list[str | int]:
        return [int(text) if at % 2 else text for at, text in enumerate(re.split(r"(\d{1,18})", name))]

    return [pieces(name) for name in source.file.casefold().split("/")], source.file


def _in_order(sources: list[Source]) -> list[Source]:
    """Sort naturally, and number any files that still share a name: `a.tif`, `a (2).tif`."""
    given = {source.file for source in sources}
    distinct: dict[str, Source] = {}
    for source in sorted(sources, key=_natural_key):
        file = source.file
        if file in distinct:  # its number must not take the name of a file that is still to come
            file = free_name(file, lambda name: name in distinct or name in given)
        distinct[file] = replace(source, file=file)
    return list(distinct.values())
