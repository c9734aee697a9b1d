"""A study's sequence of frames: its files, labels, scale and results. A study holds one at most."""

import hashlib
import math
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cementseg.files import write_whole
from cementseg.growth.frames import Frames
from cementseg.micrograph import BoolImage, InputError, Scale, sample_region
from cementseg.png import mask_png
from cementseg.read.decode import decode
from cementseg.report.results import Section
from cementseg.report.svg import png_bytes
from cementseg.report.tables import csv_bytes
from cementseg.study.store import Store

if TYPE_CHECKING:
    from cementseg.growth.results import Growth

KIND = "sequence"  # the folder of its stored files
EXPORT = "export/growth"
_SETTING = "sequence"


@dataclass
class Sequence:
    """As it is saved. Paths are within the study; labels are PNG masks by the name of their frame.

    `files` has a path for each frame, or one for a video or stack. A `drawn` label wins over a `given` one.
    `outcome` is what the last run left, in pixels and frames.
    """

    names: list[str]
    files: list[str]
    shape: tuple[int, int]
    excluded_boxes: list[Any] = field(default_factory=list)
    scale: dict[str, Any] | None = None
    interval_s: float | None = None
    background_names: list[str] = field(default_factory=list)
    background_files: list[str] = field(default_factory=list)
    given: dict[str, str] = field(default_factory=dict)
    drawn: dict[str, str] = field(default_factory=dict)
    outcome: dict[str, Any] | None = None

    @property
    def labels(self) -> dict[str, str]:
        return self.given | self.drawn

    @property
    def sample(self) -> BoolImage:
        return sample_region(self.shape, tuple(self.excluded_boxes))

    @property
    def outdated(self) -> bool:
        """Whether frames, labels, background or the pixel's shape have changed since the outcome was made."""
        return self.outcome is not None and (
            self.outcome["made_from"] != [self.labels, self.background_files]
            or self.outcome["measured"]["file"] != self.names
            or not math.isclose(self.outcome["aspect"], self.aspect)
        )

    @property
    def aspect(self) -> float:
        """A pixel's height over its width."""
        return self.scale["y_um"] / self.scale["x_um"] if self.scale else 1

    def frames(self, store: Store) -> Frames:
        return Frames(self.names, list(map(store.file, self.files)))

    def backgrounds(self, store: Store) -> Frames | None:
        return Frames(self.background_names, list(map(store.file, self.background_files))) or None

    def label(self, store: Store, name: str) -> BoolImage:
        return decode(store.get(self.labels[name])).pixels > 0

    @property
    def stored_files(self) -> set[str]:
        made = [self.outcome["arrival"], self.outcome["weights"]] if self.outcome else []
        return {*self.files, *self.background_files, *self.given.values(), *self.drawn.values(), *made}


def saved_sequence(store: Store) -> Sequence | None:
    with store.reading() as study:
        saved = study.setting(_SETTING)
    return saved and _loaded(saved)


def _loaded(saved: dict[str, Any]) -> Sequence:
    return replace(Sequence(**saved), shape=tuple(saved["shape"]))


@contextmanager
def changing(store: Store, new: Sequence | None = None) -> Iterator[Sequence]:
    """The saved sequence, or else the `new` one, to change in place. Files that it lets go are deleted."""
    with store.writing() as study:
        saved = study.setting(_SETTING)
        if not (sequence := _loaded(saved) if saved else new):
            raise InputError(f"The study {store.folder} holds no sequence of frames. Add one first.")
        before = sequence.stored_files
        yield sequence
        study.set(_SETTING, asdict(sequence))
    store.discard(before - sequence.stored_files)


def remove_sequence(store: Store) -> None:
    with store.writing() as study:
        study.set(_SETTING, None)
    shutil.rmtree(store.folder / KIND, ignore_errors=True)
    export_growth(store)


def draw_labels(store: Store, masks: Mapping[str, BoolImage | None]) -> None:
    """Keep a person's labels by frame name. None takes a frame's label away."""
    files = {
        name: store.put(KIND, mask_png(mask), ".png") for name, mask in masks.items() if mask is not None
    }
    with changing(store) as sequence:
        for name in masks.keys() - files.keys():
            sequence.drawn.pop(name, None)
            sequence.given.pop(name, None)
        sequence.drawn |= files


def put_large(store: Store, path: Path) -> str:
    """As `Store.put`, for a file that need not fit in memory."""
    with path.open("rb") as file:
        stored = f"{KIND}/{hashlib.file_digest(file, 'sha256').hexdigest()}{path.suffix.lower()}"
    if not (target := store.folder / stored).is_file():
        target.parent.mkdir(exist_ok=True)
        Path(shutil.copyfile(path, target.with_suffix(".part"))).replace(target)
    return stored


def growth_of(store: Store) -> "Growth | None":
    """The last run's results, at the present scale and interval."""
    if not (sequence := saved_sequence(store)) or not (outcome := sequence.outcome):
        return None
    from cementseg.growth.results import Growth

    changed = ["Frames, labels, background or scale have changed since these results. Run it again."]
    return Growth(
        pd.DataFrame(outcome["measured"]),
        pd.DataFrame(outcome["stretches"], dtype=float),
        decode(store.get(outcome["arrival"])).pixels - 1,
        outcome["method"],
        changed * sequence.outdated + outcome["notes"],
        outcome.get("ticks") or list(range(len(outcome["measured"]["file"]))),  # 0.2.0 saved none
        outcome["aspect"],
        Scale(**sequence.scale) if sequence.scale else None,
        outcome.get("interval_s") or sequence.interval_s,
    )


def report_sections(store: Store) -> list[Section]:
    if not (growth := growth_of(store)):
        return []
    from cementseg.growth.section import section

    return [section(growth)]


def export_growth(store: Store) -> None:
    """Bring frames.csv and the figures up to date. The run itself writes masks, map and video."""
    table = store.folder / "export" / "frames.csv"
    if not (growth := growth_of(store)):
        table.unlink(missing_ok=True)
        shutil.rmtree(store.folder / EXPORT, ignore_errors=True)
        return
    from cementseg.growth.section import figures

    write_whole(table, csv_bytes(growth.frames))
    for name, figure in figures(growth).items():
        write_whole(store.folder / EXPORT / f"{name}.svg", figure.svg.encode())
        write_whole(store.folder / EXPORT / f"{name}.png", png_bytes(figure.svg))
