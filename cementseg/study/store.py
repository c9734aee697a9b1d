"""A study on disk: one SQLite database, and files named after their contents.

A file is written before the row that names it, so an interrupted run leaves nothing half done.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cementseg.files import write_whole
from cementseg.micrograph import InputError, Scale
from cementseg.read.tree import STUDY_DATABASE, is_junk
from cementseg.study.outlines import Face, Region
from cementseg.study.records import GEOMETRY, Entry, Geometry, Inputs, Result, Review

FORMAT = 2  # format 1 has no reviews and no thresholds; it is read as it is, and raised by its first change
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS images (file TEXT PRIMARY KEY, entry TEXT NOT NULL, result TEXT);
CREATE TABLE IF NOT EXISTS geometry (file TEXT PRIMARY KEY, cracks BLOB, widths BLOB, orientations BLOB);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT OR IGNORE INTO settings VALUES ('revision', abs(random() / 1024));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SWEPT = ("maps", "corrections", "thumbnails")  # each stroke leaves one of each behind
_GRACE_SECONDS = 24 * 3600
_REPLACED = "replaced "  # with an origin, the name of the setting that lists its earlier entries
Record = tuple[Entry, Result | None]


class Store:
    """Opens a study, or makes one in an empty or new folder. Any thread may use it."""

    def __init__(self, folder: Path):
        self.folder = folder.resolve()
        # Listed before the version is read, since another command may be making the study just now.
        names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
        occupied = any(not is_junk(name) and not name.startswith(STUDY_DATABASE) for name in names)
        refusal = InputError(f"{folder} is not a study, and is not empty. Name a new or empty folder.")
        if folder.is_file() or (occupied and STUDY_DATABASE not in names):
            raise refusal
        folder.mkdir(parents=True, exist_ok=True)
        with self._connection() as database:
            version, tables = database.execute(
                "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
            ).fetchone()
            if version > FORMAT:
                raise InputError(f"{folder} was saved by a newer cementseg. Upgrade to open it.")
            if version == 0:
                if occupied or tables:
                    raise refusal
                database.executescript(_SCHEMA)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / STUDY_DATABASE, 60, isolation_level=None)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(f"The study {self.folder} cannot be read or written: {error}.") from error

    @contextmanager
    def reading(self) -> Iterator["Transaction"]:
        """Everything read inside is of one moment."""
        with self._connection() as database:
            database.execute("BEGIN")
            yield Transaction(database)

    @contextmanager
    def writing(self) -> Iterator["Transaction"]:
        """All the changes made inside, or none. Other writers wait."""
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            yield Transaction(database)
            if database.total_changes:
                database.execute("UPDATE settings SET value = value + 1 WHERE name = 'revision'")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.execute("COMMIT")

    def put(self, kind: str, content: bytes, suffix: str) -> str:
        """Keep a file, and return its path within the study."""
        path = f"{kind}/{hashlib.sha256(content).hexdigest()}{suffix}"
        target = self.folder / path
        if not target.is_file() or target.stat().st_size != len(content):
            write_whole(target, content, durable=True)
        else:
            os.utime(target)  # or `sweep` could take it before its row is saved
        return path

    def inside(self, path: str) -> Path:
        """Where a path of the database lies. A study from elsewhere cannot point beyond its folder."""
        if self.folder not in (target := (self.folder / path).resolve()).parents:
            raise InputError(f"The study is damaged: {path} lies outside it.")
        return target

    def file(self, path: str) -> Path:
        if not (target := self.inside(path)).is_file():
            raise InputError(f"{path} is missing from the study. Remove its image and add it again.")
        return target

    def get(self, path: str) -> bytes:
        return self.file(path).read_bytes()

    def discard(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.inside(path).unlink(missing_ok=True)

    def retire(self, paths: Iterable[str]) -> None:
        """Start the day of grace for files that a row is about to give up. Readers may hold that row."""
        for path in paths:
            if path.startswith(_SWEPT):
                with suppress(OSError):
                    os.utime(self.inside(path))

    def sweep(self, used: set[str]) -> None:
        """Delete the other maps, strokes and thumbnails, once no work in progress can still need them."""
        for path in (path for kind in _SWEPT for path in (self.folder / kind).glob("*")):
            if f"{path.parent.name}/{path.name}" not in used:
                with suppress(OSError):  # another process may have it open, or have deleted it
                    if path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                        path.unlink()


def stored_files(records: Iterable[Record]) -> set[str]:
    """The paths of the files that these images have in the study."""
    paths = set()
    for entry, result in records:
        paths |= {*_given_files(entry), f"export/{entry.export_mask}"}
        if result:
            paths |= {result.mask, result.probability, result.thumbnail}
    return paths - {""}


def _given_files(entry: Entry) -> set[str]:
    """Those that came from a person, and cannot be made again."""
    inputs, review = entry.inputs, entry.review
    return {inputs.original, inputs.sidecar, inputs.user_mask, review.strokes, review.accepted} - {""}


def content_hash(path: str) -> str:
    """The SHA-256 of a stored file."""
    return path.partition("/")[2].partition(".")[0]


class Transaction:
    """The study's rows."""

    def __init__(self, database: sqlite3.Connection):
        self._database = database

    def records(self) -> list[Record]:
        rows = self._database.execute("SELECT entry, result FROM images ORDER BY rowid")
        return [self._record(*row) for row in rows]

    def record(self, file: str) -> Record | None:
        row = self._database.execute("SELECT entry, result FROM images WHERE file = ?", (file,)).fetchone()
        return self._record(*row) if row else None

    def save_entry(self, entry: Entry) -> None:
        self._database.execute(
            "INSERT INTO images VALUES (?1, ?2, NULL) "
            "ON CONFLICT (file) DO UPDATE SET entry = ?2 WHERE entry != ?2",
            (entry.file, json.dumps(asdict(entry))),
        )

    def save_result(self, file: str, result: Result | None, geometry: Geometry | None = None) -> None:
        self._database.execute(
            "UPDATE images SET result = ? WHERE file = ?", (result and json.dumps(asdict(result)), file)
        )
        self._database.execute("DELETE FROM geometry WHERE file = ?", (file,))
        if geometry:
            blobs = (geometry[name].astype("<f8").tobytes() for name in GEOMETRY)
            self._database.execute("INSERT INTO geometry VALUES (?, ?, ?, ?)", (file, *blobs))

    def remove(self, file: str) -> None:
        self.save_result(file, None)
        self._database.execute("DELETE FROM images WHERE file = ?", (file,))

    @cached_property
    def replaced(self) -> dict[tuple[str, ...], list[Entry]]:
        """By their origin, the entries of files that have changed on disk since, the latest first."""
        rows = self._database.execute("SELECT value FROM settings WHERE name GLOB ?", (f"{_REPLACED}*",))
        lists = ([*map(_entry, json.loads(value))] for (value,) in rows)
        return {entries[0].origin: entries for entries in lists}

    def set_replaced(self, origin: tuple[str, ...], entries: list[Entry]) -> None:
        name = _REPLACED + json.dumps(origin)
        if entries:
            self.replaced[origin] = entries
            self.set(name, [*map(asdict, entries)])
        elif self.replaced.pop(origin, None):
            self._database.execute("DELETE FROM settings WHERE name = ?", (name,))

    def used_files(self) -> set[str]:
        """The files of all images, and of those that they replaced."""
        earlier = (_given_files(entry) for entries in self.replaced.values() for entry in entries)
        return stored_files(self.records()).union(*earlier)

    def geometry(self, only: str | None = None) -> dict[str, Geometry]:
        """By file: of all images, or of `only` one."""
        where, values = ("", ()) if only is None else (" WHERE file = ?", (only,))
        return {
            file: {
                name: np.frombuffer(blob, "<f8").reshape(-1, len(columns))
                for (name, columns), blob in zip(GEOMETRY.items(), blobs, strict=True)
            }
            for file, *blobs in self._database.execute(f"SELECT * FROM geometry{where}", values)
        }

    def setting(self, name: str, default: Any = None) -> Any:
        row = self._database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, name: str, value: Any) -> None:
        self._database.execute(
            "INSERT INTO settings VALUES (?1, ?2) "
            "ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2",
            (name, json.dumps(value)),
        )

    @cached_property
    def _cards(self) -> dict[str, dict[str, Any]]:
        return self.setting("models", {})

    def _record(self, entry_json: str, result_json: str | None) -> Record:
        if result_json is None:
            return _entry(json.loads(entry_json)), None
        result = json.loads(result_json)
        result["scale"] = result["scale"] and Scale(**result["scale"])
        result["excluded_boxes"] = tuple(map(tuple, result["excluded_boxes"]))
        if "threshold" not in result and result["model"] in self._cards:  # format 1
            result["threshold"] = float(self._cards[result["model"]]["threshold"])
        return _entry(json.loads(entry_json)), Result(**result)


def _entry(entry: dict[str, Any]) -> Entry:
    review = entry.get("review", {})
    review["regions"] = tuple(
        Region(tuple(map(tuple, region["points"])), region["keep"]) for region in review.get("regions", ())
    )
    if face := review.get("face"):
        review["face"] = Face(tuple(map(tuple, face["corners"])), face["edge_um"])
    entry |= {
        "inputs": Inputs(**entry["inputs"]),
        "origin": tuple(entry["origin"]),
        "review": Review(**review),
    }
    return Entry(**entry)
