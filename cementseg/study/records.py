"""What a study keeps about an image. The field names are part of the saved format."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cementseg.micrograph import Box, Modality, Scale
from cementseg.report.terms import USER_MASK as USER_MASK
from cementseg.study.outlines import Face, Region

Details = dict[str, Any]  # some of DETAILS
DETAILS = (
    "mix",
    "specimen",
    "condition",
    "magnification",
    "pixel_size_um",
    "modality",
    "instrument",
    "left_out",
)
GEOMETRY = {
    "cracks": (
        *("crack", "area_um2", "length_um", "mean_width_um", "max_width_um", "orientation_deg"),
        *("tortuosity", "branch_points", "touches_edge", "x_px", "y_px"),
    ),
    "widths": ("width_um", "length_um"),
    "orientations": ("orientation_deg", "length_um"),
}
Geometry = dict[str, NDArray[np.float64]]  # a matrix for each of GEOMETRY, with a pixel's width as 1 µm


@dataclass(frozen=True)
class Inputs:
    """The stored files that a result is made from. `refusal` says why there can be none."""

    original: str = ""
    sidecar: str = ""
    user_mask: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Review:
    """What a person did to an image. It is kept apart from what the model found, and outlasts that.

    `strokes` is a stored file (see `layers`), and `strokes_over` the user's mask that they were drawn on, if
    any. A `threshold` holds only for `threshold_model`. `accepted` is the stored mask that they accepted, on
    the image's own pixels; `accepted_as` was `Result.mask` then.
    """

    strokes: str = ""
    strokes_over: str = ""
    threshold: float | None = None
    threshold_model: str = ""
    regions: tuple[Region, ...] = ()
    face: Face | None = None
    accepted: str = ""
    accepted_as: str = ""

    def threshold_for(self, model: str) -> float | None:
        return self.threshold if model == self.threshold_model else None


@dataclass(frozen=True)
class Entry:
    """An image as it was added.

    `source` is the name that it came under and `origin` is where it lay. Details `typed` in the app
    win over those of the `sheet`, and those over what was `proposed` from its name.
    """

    file: str
    source: str
    export_mask: str
    inputs: Inputs
    origin: tuple[str, ...] = ()
    proposed: Details = field(default_factory=dict)
    sheet: Details = field(default_factory=dict)
    typed: Details = field(default_factory=dict)
    fallback_um: float | None = None
    review: Review = Review()

    @property
    def strokes(self) -> str:
        """Those in force. They outlast any model, but a mask that the user gave since is their later word."""
        return self.review.strokes if self.inputs.user_mask in ("", self.review.strokes_over) else ""


@dataclass(frozen=True)
class Result:
    """What reading, segmenting and measuring an image gave, or the `error` that stopped them.

    Lengths in `totals` are in pixel widths, so a change of scale needs no new measurement.
    `mask`, `probability` and `thumbnail` are stored files, and `threshold` is the model's own.
    Areas, `totals`, `mask` and `thumbnail` hold the entry's review, and show a cube's face square on.
    `try_again` marks an error that may lie with the machine and not with the image.
    """

    model: str
    error: str = ""
    width_px: int = 0
    height_px: int = 0
    scale: Scale | None = None
    scale_bar: dict[str, Any] | None = None
    magnification: float | None = None
    modality: Modality = "sem"
    instrument: str = ""
    edited: bool = False
    excluded_boxes: tuple[Box, ...] = ()
    notes: tuple[str, ...] = ()
    analysed_area_px: int = 0
    crack_area_px: int = 0
    crack_area_px_range: tuple[int, int] | None = None
    totals: dict[str, float] = field(default_factory=dict)
    fingerprint: str = ""
    mask: str = ""
    probability: str = ""
    thumbnail: str = ""
    threshold: float = 0.5
    try_again: bool = False
