"""A study, as the pages, the commands and Python programs use it."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import get_args

import pandas as pd

from cementseg.compare.design import Design
from cementseg.files import one_at_a_time
from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import InputError, Modality
from cementseg.read.names import unify
from cementseg.read.tree import free_name
from cementseg.report.export import write_everything, write_export
from cementseg.report.results import Results
from cementseg.segment.model import Model
from cementseg.study.batch import analyse, drop_outdated_measures, waiting
from cementseg.study.check import stored_rounds
from cementseg.study.masks import export_masks
from cementseg.study.pictures import Pictures
from cementseg.study.records import DETAILS, GEOMETRY, USER_MASK, Details
from cementseg.study.sequence import report_sections
from cementseg.study.store import Store
from cementseg.study.tables import geometry_table, image_table

Progress = Callable[[int, int], None]  # images done, and images to do in all


class Study:
    """The study in `folder`, which is made if the folder is new or empty. Every change is saved at once."""

    def __init__(self, folder: Path | str):
        self.store = Store(Path(folder))
        self.folder = self.store.folder

    @property
    def revision(self) -> int:
        """Changes with every change to the study."""
        with self.store.reading() as study:
            return study.setting("revision")

    @property
    def design(self) -> Design:
        with self.store.reading() as study:
            return Design(**study.setting("design", {}))

    def set_design(self, design: Design) -> None:
        with self.store.writing() as study:
            study.set("design", asdict(design))

    @property
    def blind(self) -> bool:
        """Whether the Review page hides which mix an image is of."""
        with self.store.reading() as study:
            return study.setting("blind", False)

    def set_blind(self, blind: bool) -> None:
        with self.store.writing() as study:
            study.set("blind", blind)

    @property
    def reference_widths_mm(self) -> dict[str, float]:
        """Typed reference widths by instrument; "" stands for images whose instrument is not named."""
        with self.store.reading() as study:
            return study.setting("reference_widths_mm", {})

    def set_reference_width(self, instrument: str, width_mm: float | None) -> None:
        """Set an instrument's reference width, or with None go back to learning it from its images."""
        if width_mm is not None and not 10 <= width_mm <= 2000:
            raise InputError(
                f"A reference width is that of a print or screen, such as 127 mm, not {width_mm:g} mm."
            )
        with self.store.writing() as study:
            widths = study.setting("reference_widths_mm", {}) | {instrument: width_mm}
            study.set("reference_widths_mm", {name: width for name, width in widths.items() if width})

    @property
    def model_folder(self) -> Path:
        """The model that last analysed this study, or the shipped one."""
        with self.store.reading() as study:
            return self.folder / (study.setting("model_folder") or DEFAULT_MODEL)

    @property
    def default_model_folder(self) -> Path:
        """For a run that names no model: the one in use if the study keeps it, or else the shipped one."""
        return folder if self.folder in (folder := self.model_folder).parents else DEFAULT_MODEL

    def images(self) -> pd.DataFrame:
        """A row for each image, with the columns of images.csv."""
        with self.store.reading() as study:
            records, widths = study.records(), study.setting("reference_widths_mm", {})
        return image_table(records, widths)

    def results(self) -> Results:
        """All tables and pictures as of now. Its `comparison` holds specimens, mixes and verdicts."""
        with self.store.reading() as study:
            records, geometry = study.records(), study.geometry()
            widths, cards = study.setting("reference_widths_mm", {}), study.setting("models", {})
            strengths, design = study.setting("strengths", []), Design(**study.setting("design", {}))
            rounds = stored_rounds(study)
        images = image_table(records, widths)
        pictures = Pictures(self.store, records, images.set_index("file").pixel_size_x_um.dropna().to_dict())
        return Results(
            images,
            **{name: geometry_table(name, geometry, images) for name in GEOMETRY},
            strengths=_strength_table(strengths, images),
            design=design,
            models=cards,
            preview=pictures.preview,
            overlay=pictures.overlay,
            mask=pictures.mask,
            sections=lambda: report_sections(self.store),
            rounds=rounds,
        )

    def scale_bar(self, file: str) -> tuple[bytes, str] | None:
        """A PNG crop of the printed scale bar that gave an image its scale, and what was read from it."""
        with self.store.reading() as study:
            record = study.record(file)
        return Pictures(self.store, [record] if record else [], {}).scale_bar(file)

    def edit(self, changes: Mapping[str, Details]) -> None:
        """Set details of images, as in `{"a.tif": {"mix": "GF", "pixel_size_um": 0.5}}`.

        None takes a typed value back, so that the sheet, the file or its name speak again.
        """
        with self.store.writing() as study:
            for file, details in changes.items():
                if not (record := study.record(file)):
                    raise InputError(f"The study has no image named {file}.")
                typed = record[0].typed | {name: _checked(name, value) for name, value in details.items()}
                study.save_entry(replace(record[0], typed={k: v for k, v in typed.items() if v is not None}))

    def set_fallback_pixel_size(self, files: Iterable[str], size_um: float) -> None:
        """One pixel size for those of `files` that have no scale yet, as `--pixel-size` gives."""
        _checked("pixel_size_um", size_um)
        with self.store.writing() as study:
            for entry, _ in filter(None, map(study.record, files)):
                other = (entry.sheet | entry.typed).get("pixel_size_um", size_um) != size_um
                study.save_entry(replace(entry, fallback_um=None if other else size_um))

    def remove(self, files: Iterable[str]) -> None:
        """Take images out of the study, with its copies of them and their masks."""
        with self.store.writing() as study:
            before = study.used_files()
            for entry, _ in filter(None, map(study.record, files)):
                study.remove(entry.file)
                study.set_replaced(entry.origin, [])
            unused = before - study.used_files()
        self.store.discard(unused)

    def waiting(self, model: Model) -> list[str]:
        """The images that `analyze` would work on: new, segmented by another model, or worth a retry."""
        with self.store.reading() as study:
            return [entry.file for entry in waiting(study.records(), model.id)]

    def analyze(
        self, model: Model | None = None, progress: Progress | None = None, scheduler: str | None = None
    ) -> Counter[str]:
        """Segment and measure the waiting images, here or on a Dask `scheduler`, saving each when done.

        Returns how many of them each other model had measured before.
        """
        model = model or Model(self.default_model_folder)
        inside = self.folder in model.folder.parents  # then it moves with the study
        kept = model.folder.relative_to(self.folder) if inside else model.folder
        with self.store.writing() as study:
            drop_outdated_measures(study)
            records = study.records()
            entries = waiting(records, model.id)
            former = Counter(r.model for _, r in records if r and r.model not in ("", USER_MASK, model.id))
            study.set("models", study.setting("models", {}) | {model.id: model.card})
            study.set("model_folder", None if model.folder == DEFAULT_MODEL else kept.as_posix())
        for done, _ in enumerate(analyse(self.store, entries, model, scheduler), 1):
            if progress:
                progress(done, len(entries))
        return former

    def export(self) -> Results:
        """Bring the `export` folder up to date, and return what was written."""
        with one_at_a_time(self.folder / ".export.lock"):  # else an older export could end last
            results = self.results()
            export_masks(self.store, results)
            write_export(results, self.folder / "export")
        with self.store.reading() as study:
            used = study.used_files()
        self.store.sweep(used)
        return results

    def save_everything(self, decimal_comma: bool = False) -> Path:
        """Write tables, report, workbook, figures, masks and overlays, and return their folder.

        It is named after the time of saving, since later changes to the study do not reach it.
        """
        saved, now = self.folder / "saved", f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
        draft = saved / f"unfinished-{uuid.uuid4().hex[:8]}"  # so that one cut short does not look whole
        write_everything(self.results(), draft, decimal_comma)
        return draft.rename(saved / free_name(now, lambda name: (saved / name).exists()))


def _strength_table(rows: list[list], images: pd.DataFrame) -> pd.DataFrame:
    """Mixes and conditions are spelt as the images spell them."""
    table = pd.DataFrame(rows, columns=["mix", "condition", "strength_mpa"])
    for name in ("mix", "condition"):
        known = list(images[name].unique())
        table[name] = unify([*known, *table[name]])[len(known) :]
    return table


def _checked(name: str, value: object) -> str | float | None:
    if name not in DETAILS:
        raise InputError(f"An image has no detail '{name}'. Choose from {', '.join(DETAILS)}.")
    if value is None:
        return None
    if name in ("magnification", "pixel_size_um"):
        if not isinstance(value, int | float) or not 1e-9 <= value <= 1e9:
            raise InputError(f"The {name} must be a number above zero, not {value!r}.")
        return float(value)
    text = " ".join(str(value).split())
    if name == "modality" and text not in get_args(Modality):
        raise InputError(f"The modality is sem or photo, not {value!r}.")
    return text or (None if name == "specimen" else "")
