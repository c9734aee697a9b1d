"""A study's records as tables. They are worked out anew from pixels and scales, so none can be stale."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cementseg.micrograph import Scale
from cementseg.read.calibration import Calibration, Clues, calibrate
from cementseg.read.names import unify
from cementseg.report.terms import THIN_PX
from cementseg.study.copies import point_out_copies
from cementseg.study.records import GEOMETRY, Details, Entry, Geometry, Result
from cementseg.study.specimens import settle_specimens
from cementseg.study.store import Record, content_hash

UNSURE_SPREAD = 0.5  # of the area, between the two other thresholds
_NEGLIGIBLE_FRACTION = 0.0005
_COLUMNS = {
    **dict.fromkeys(("file", "mix", "specimen", "condition", "modality"), str),
    **dict.fromkeys(("width_px", "height_px", "pixel_size_x_um", "pixel_size_y_um"), float),
    "scale_source": str,
    **dict.fromkeys(("magnification", "analysed_area_px", "crack_area_px", "analysed_area_um2"), float),
    **dict.fromkeys(
        ("crack_area_um2", "crack_area_um2_low", "crack_area_um2_high", "crack_area_fraction"), float
    ),
    **dict.fromkeys(("crack_count", "crack_length_um", "length_density_per_mm"), float),
    **dict.fromkeys(("mean_width_um", "max_width_um", "branch_points"), float),
    **dict.fromkeys(
        ("mask", "model", "status", "message", "review_flag", "left_out", "same_as", "instrument", "sha256"),
        str,
    ),
    "given_pixel_size_um": float,
    "corrected": bool,
    "correction": str,
    "accepted": bool,
}


def image_table(records: list[Record], reference_widths_mm: Mapping[str, float]) -> pd.DataFrame:
    """The rows of images.csv."""
    details = [_details(entry, result) for entry, result in records]
    for name in ("mix", "specimen", "condition", "instrument"):
        given = list(dict.fromkeys(detail.get(name, "") for detail in details))
        spellings = dict(zip(given, unify(given), strict=True))
        for detail in details:
            detail[name] = spellings[detail.get(name, "")]
    settle_specimens([entry for entry, _ in records], details)
    measured = [
        (at, entry, result) for at, (entry, result) in enumerate(records) if result and not result.error
    ]
    clues = [_clues(entry, result, details[at]) for at, entry, result in measured]
    rows = [_unmeasured(*record) | detail for record, detail in zip(records, details, strict=True)]
    for (at, entry, result), calibration in zip(measured, calibrate(clues, reference_widths_mm), strict=True):
        rows[at] |= _measured(entry, result, calibration)
    point_out_copies([(rows[at], entry.review, result) for at, entry, result in measured])
    blank = {float: np.nan, str: "", bool: False}
    table = {
        name: pd.Series([row.get(name, blank[kind]) for row in rows], dtype=kind)
        for name, kind in _COLUMNS.items()
    }
    return pd.DataFrame(table)


def geometry_table(name: str, geometry: Mapping[str, Geometry], images: pd.DataFrame) -> pd.DataFrame:
    """One of GEOMETRY for all images, in µm. Images without a scale have empty µm columns."""
    images = images[images.file.isin(list(geometry))]
    matrices = [geometry[file][name] for file in images.file]
    rows = [len(matrix) for matrix in matrices]
    table = pd.DataFrame(np.vstack([np.empty((0, len(GEOMETRY[name]))), *matrices]), columns=GEOMETRY[name])
    pixel_um = np.repeat(images.pixel_size_x_um.to_numpy(), rows)
    for column in table.columns:
        if column.endswith("_um"):
            table[column] *= pixel_um
    if name == "cracks":  # its stored area holds the pixel's proportions already
        table["area_um2"] *= pixel_um**2
        table = table.astype(
            dict.fromkeys(("crack", "branch_points", "x_px", "y_px"), int) | {"touches_edge": bool}
        )
    table.insert(0, "file", images.file.repeat(rows).reset_index(drop=True))
    return table


def _details(entry: Entry, result: Result | None) -> Details:
    """Each detail from the weightiest source that has it: name, file, sheet, then what was typed."""
    read = {}
    if result and not result.error:
        read = {
            "magnification": result.magnification,
            "modality": result.modality,
            "instrument": result.instrument,
        }
    layers = (entry.proposed, read, entry.sheet)
    details = {key: value for layer in layers for key, value in layer.items() if value} | entry.typed
    return details | {"given_pixel_size_um": details.get("pixel_size_um")}


def _clues(entry: Entry, result: Result, details: Details) -> Clues:
    if face := entry.review.face:  # any other scale is that of the photograph's pixels
        return Clues(face.side_px, face.side_px, face.scale, modality=details["modality"])
    return Clues(
        result.width_px,
        result.height_px,
        result.scale,
        details.get("pixel_size_um"),
        entry.fallback_um,
        details.get("magnification"),
        details["instrument"],
        details["modality"],
        bool(result.excluded_boxes),
        result.edited,
        notes=result.notes,
    )


def _unmeasured(entry: Entry, result: Result | None) -> dict[str, Any]:
    state = {"status": "failed", "message": result.error} if result else {"status": "pending"}
    return state | {"file": entry.file, "sha256": content_hash(entry.inputs.original)}


def _measured(entry: Entry, result: Result, calibration: Calibration) -> dict[str, Any]:
    face, correction = entry.review.face, _correction(entry, result)
    return {
        "width_px": face.side_px if face else result.width_px,
        "height_px": face.side_px if face else result.height_px,
        "analysed_area_px": result.analysed_area_px,
        "crack_area_px": result.crack_area_px,
        "crack_area_fraction": result.crack_area_px / result.analysed_area_px,
        "crack_count": result.totals["crack_count"],
        "branch_points": result.totals["branch_points"],
        "mask": entry.export_mask,
        "model": result.model,
        "status": "ok" if calibration.scale else "no scale",
        "message": " ".join(filter(None, (calibration.message, *result.notes, *_unused(entry, result)))),
        "review_flag": _review_flag(result),
        "corrected": bool(correction),
        "correction": correction,
        "accepted": entry.review.accepted_as == result.mask,
    } | (_in_micrometres(result, calibration.scale) if calibration.scale else {})


def _in_micrometres(result: Result, scale: Scale) -> dict[str, Any]:
    pixel_um2 = scale.x_um * scale.y_um
    low, high = result.crack_area_px_range or (np.nan, np.nan)
    lengths = {name: value * scale.x_um for name, value in result.totals.items() if name.endswith("_um")}
    return lengths | {
        "pixel_size_x_um": scale.x_um,
        "pixel_size_y_um": scale.y_um,
        "scale_source": scale.source,
        "analysed_area_um2": result.analysed_area_px * pixel_um2,
        "crack_area_um2": result.crack_area_px * pixel_um2,
        "crack_area_um2_low": low * pixel_um2,
        "crack_area_um2_high": high * pixel_um2,
        "length_density_per_mm": 1000 * lengths["crack_length_um"] / (result.analysed_area_px * pixel_um2),
    }


def _correction(entry: Entry, result: Result) -> str:
    review = entry.review
    threshold = review.threshold_for(result.model)
    corners = " ".join(f"({x:.1f} {y:.1f})" for x, y in review.face.corners) if review.face else ""
    parts = (
        entry.strokes and "drawn by hand",
        threshold and f"threshold {threshold:g}",
        review.regions and "region",
        corners and f"cube face at {corners}",
    )
    return "; ".join(part for part in parts if part)


def _unused(entry: Entry, result: Result) -> Iterator[str]:
    review = entry.review
    if review.strokes and not entry.strokes:
        yield "Its strokes were drawn before you gave this mask, and are not used."
    if review.threshold and not review.threshold_for(result.model):
        yield f"The threshold of {review.threshold:g} was chosen for another model, and is not used."
    if review.face and (entry.sheet | entry.typed).get("pixel_size_um"):
        yield "The given pixel size is not used, since the cube's face gives the scale."


def _review_flag(result: Result) -> str:
    low, high = result.crack_area_px_range or (0, 0)
    flags = []
    if high - low > UNSURE_SPREAD * max(result.crack_area_px, _NEGLIGIBLE_FRACTION * result.analysed_area_px):
        flags.append("model unsure")
    if result.totals["mean_width_um"] < THIN_PX:
        flags.append(f"cracks under {THIN_PX} px wide")
    return "; ".join(flags)
