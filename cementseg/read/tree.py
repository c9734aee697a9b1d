"""The files in a folder or a zip, without junk and within the limits. Nothing is read until asked for."""

from __future__ import annotations

import os
import re
import threading
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NoReturn

from cementseg.micrograph import InputError

STUDY_DATABASE = "study.sqlite"
IMAGE_SUFFIXES = (
    *(".tif", ".tiff", ".btf", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".webp"),
    *(".heic", ".heif", ".avif", ".gif", ".jp2", ".pgm", ".ppm"),
)
GB = 10**9
MAX_FILE_BYTES = 2 * GB
MAX_ZIP_ENTRIES = 20_000
MAX_ZIP_BYTES = 20 * GB
MAX_ZIP_DEPTH = 2
MAX_ZIP_NAME = 500  # characters, folders included
_ZIP_ENTRY_BYTES = 500  # what a zip's directory may spend on an entry, on average
_LARGE_BYTES, _TIGHTEST_PACKING = 250 * 10**6, 200  # no large picture packs tighter
_NOT_IMAGES = {"mask", "masks", "labels", "overlay", "overlays", "thumbnails"}  # folders within an input
_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir"}


@dataclass(frozen=True)
class File:
    """Any file, on disk, in a zip or in memory. Its path changes as it is placed in a tree."""

    path: str
    size: int
    open: Callable[[], IO[bytes]]
    named: bool = False  # picked by the user, so it is answered for whatever its extension
    lock: threading.Lock | None = None  # shared by the members of one zip
    origin: tuple[str, ...] = ()

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise InputError(
                f"The file holds {self.size / GB:.1f} GB and the limit is {MAX_FILE_BYTES / GB:g} GB. "
                "Crop the image, or save the page you need on its own."
            )
        try:
            with self.lock or threading.Lock(), self.open() as stream:
                # With a length given, a zip that understates a size cannot fill the memory.
                return stream.read(self.size + 1) if self.lock else stream.read()
        except InputError:
            raise
        except Exception as error:  # each of zip's codecs has an exception of its own
            raise InputError(
                f"The file cannot be read ({_cause(error)}). Copy or unpack it again."
            ) from error


def clean_path(name: str) -> str:
    """A relative path in NFC with "/", without drive, root or `..`."""
    text = unicodedata.normalize("NFC", name.encode("utf-8", "replace").decode())
    parts = re.split(r"[/\\]", text)
    return "/".join(part for part in parts if not re.fullmatch(r"[. ]*|[A-Za-z]:", part))


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """`a.tif`, or if that is taken the first free one of `a (2).tif`, `a (3).tif` and so on."""
    path, name, copy = PurePosixPath(wanted), wanted, 1
    while is_taken(name):
        copy += 1
        name = str(path.with_stem(f"{path.stem} ({copy})"))
    return name


def is_junk(path: str) -> bool:
    """Whether an operating system or a tool left this file, or a folder above it."""
    return any(part.startswith((".", "~$")) or part.lower() in _JUNK for part in path.split("/"))


def _cause(error: Exception) -> str:
    if "encrypted" in str(error):
        return "the zip has a password"
    return getattr(error, "strerror", None) or str(error) or "it is cut short"


def failing(path: str, message: str) -> File:
    def refuse() -> NoReturn:
        raise InputError(message)

    return File(path, 0, refuse, named=True)


def is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def on_disk(path: Path, name: str) -> File:
    if not os.path.isfile(path):  # noqa: PTH113
        message = "This is a broken link, or no ordinary file. Put the image itself there."
        return replace(failing(clean_path(name), message), named=False)
    return File(clean_path(name), path.stat().st_size, lambda: path.open("rb"), origin=(str(path.resolve()),))


def walk(folder: Path, prefix: str, skipped: set[Path]) -> Iterator[File]:
    """Files below a folder. Links are followed, but never back into a folder above."""
    try:
        children = {child: child.is_dir() for child in sorted(folder.iterdir()) if not is_junk(child.name)}
    except OSError as error:
        yield failing(prefix[:-1] or folder.name, f"The folder cannot be opened ({_cause(error)}).")
        return
    if folder / STUDY_DATABASE in children:
        return
    skipped = skipped | {folder.resolve()}
    for child, is_folder in children.items():
        if not is_folder:
            yield on_disk(child, prefix + child.name)
        elif child.resolve() not in skipped and child.name.lower() not in _NOT_IMAGES:
            yield from walk(child, f"{prefix}{child.name}/", skipped)


def wanted(files: list[File]) -> list[File]:
    """Leave out junk, whatever lies in a study, and folders of masks; a top one only beside images."""
    studies = tuple(
        file.path.removesuffix(STUDY_DATABASE)
        for file in files
        if f"/{file.path}".endswith(f"/{STUDY_DATABASE}")
    )
    files = [
        file for file in files if file.path and not (is_junk(file.path) or file.path.startswith(studies))
    ]
    for top in (0, 1):
        kept = [file for file in files if _NOT_IMAGES.isdisjoint(file.path.lower().split("/")[top:-1])]
        if any(file.path.lower().endswith(IMAGE_SUFFIXES) for file in kept):
            break
    return kept


def _member_name(info: zipfile.ZipInfo) -> str:
    # macOS and Linux write UTF-8 without setting its flag, and zipfile then reads code page 437.
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def zip_members(archive: File, depth: int = 1) -> list[File]:
    """A zip's files, zips among them unpacked. Raises InputError for a broken zip or one past the limits."""
    if depth > MAX_ZIP_DEPTH:
        raise InputError(f"Zips are opened {MAX_ZIP_DEPTH} deep at most. Unpack this one first.")
    try:
        opened = _open_zip(archive.open())
    except InputError:
        raise
    except Exception as error:  # as in File.read
        raise InputError(f"The zip cannot be opened ({_cause(error)}). Make or download it again.") from error
    lock = archive.lock or threading.Lock()
    files = [
        File(
            clean_path(_member_name(info)),
            info.file_size,
            partial(_open_member, opened, info),
            lock=lock,
            origin=archive.origin and (*archive.origin, info.filename),
        )
        for info in opened.infolist()
        if not info.filename.endswith(("/", "\\"))
    ]
    _check_zip_limits(len(files), sum(file.size for file in files))
    return with_zips_unpacked(wanted(files), depth + 1)


def _open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """zipfile loads the whole directory before it can be asked anything, so its length is checked first."""
    end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    if end and end[5] > MAX_ZIP_ENTRIES * _ZIP_ENTRY_BYTES:
        raise InputError(f"The zip holds over {MAX_ZIP_ENTRIES:,} files. Unpack it and give the folder.")
    opened = zipfile.ZipFile(stream)
    if any(len(name) > MAX_ZIP_NAME for name in opened.namelist()):
        raise InputError(f"A path in the zip is over {MAX_ZIP_NAME} characters long. Shorten its names.")
    return opened


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.file_size > max(_LARGE_BYTES, _TIGHTEST_PACKING * info.compress_size):
        raise InputError(
            f"It unpacks to {info.file_size / GB:.1f} GB, over {_TIGHTEST_PACKING} times its size in the "
            "zip. If it really is an image, unpack it first."
        )
    return archive.open(info)


def _check_zip_limits(entries: int, size: int) -> None:
    if entries > MAX_ZIP_ENTRIES or size > MAX_ZIP_BYTES:
        raise InputError(
            f"The zip unpacks to {entries:,} files and {size / GB:.1f} GB or more; the limits are "
            f"{MAX_ZIP_ENTRIES:,} files and {MAX_ZIP_BYTES / GB:g} GB. Unpack it and give the folder."
        )


def with_zips_unpacked(files: list[File], depth: int = 1) -> list[File]:
    """Put a folder in place of each zip: `GF.zip` becomes `GF/`, unless that name is taken."""
    unpacked = [file for file in files if not is_zip(file.path)]
    for archive in (file for file in files if is_zip(file.path)):
        try:
            members = zip_members(archive, depth)
        except InputError as error:
            unpacked.append(replace(failing(archive.path, str(error)), origin=archive.origin))
            continue
        folder = archive.path[: -len(".zip")]
        wrapper = f"{PurePosixPath(folder).name}/"
        if all(member.path.startswith(wrapper) for member in members):
            members = [replace(member, path=member.path.removeprefix(wrapper)) for member in members]
        if any(file.path.startswith(f"{folder}/") for file in files):
            folder = archive.path
        unpacked += [replace(member, path=f"{folder}/{member.path}") for member in members]
        if depth > 1:
            _check_zip_limits(len(unpacked), sum(file.size for file in unpacked))
    return unpacked
