"""A scale from two clicks and a length, for one image and those that may share it."""

import math
from collections.abc import Sequence

import pandas as pd

from cementseg.micrograph import InputError
from cementseg.read.calibration import SAME
from cementseg.read.matching import some
from cementseg.report.terms import FACE_SOURCE
from cementseg.study.outlines import Point
from cementseg.study.reviewing import measured_record
from cementseg.study.study import Study

SHORTEST_LINE_PX = 10


def may_share_scale(study: Study, file: str) -> list[str]:
    """The other images that are not known to differ from `file` in pixel size.

    They agree in kind, instrument, width and magnification, and in any scale that their files state.
    """
    with study.store.reading() as rows:
        stated = {
            entry.file: result.scale.x_um for entry, result in rows.records() if result and result.scale
        }
    images = study.images()
    images = images[images["mask"] != ""].assign(stated_um=images.file.map(stated).astype(float))
    one = images.set_index("file").loc[file]
    alike = (
        (images[["modality", "instrument", "width_px"]] == one[["modality", "instrument", "width_px"]]).all(
            axis=1
        )
        & _same(images.magnification, one.magnification)
        & _same(images.stated_um, one.stated_um)
    )
    return list(images.file[alike & (images.file != file) & (images.scale_source != FACE_SOURCE)])


def set_scale(
    study: Study, file: str, ends: Sequence[Point], length_um: float, others: Sequence[str] = ()
) -> None:
    """Give `file` and `others` the pixel size at which the line between two `ends` is `length_um` long."""
    entry, result = measured_record(study.store, file)
    if entry.review.face:
        raise InputError("This image has its scale from a cube's face. Remove that first.")
    (x0, y0), (x1, y1) = ends
    if math.hypot(x1 - x0, y1 - y0) < SHORTEST_LINE_PX:
        raise InputError(
            f"A line under {SHORTEST_LINE_PX} pixels is too short for a scale. Mark a longer one."
        )
    if unlike := others and sorted(set(others) - set(may_share_scale(study, file))):
        raise InputError(
            f"One scale cannot serve {some(unlike)} too: the magnification, width, instrument or stated "
            "scale differs. Measure one image of each kind."
        )
    aspect = result.scale.y_um / result.scale.x_um if result.scale else 1
    size_um = length_um / math.hypot(x1 - x0, (y1 - y0) * aspect)
    study.edit({name: {"pixel_size_um": size_um} for name in (file, *others)})


def _same(values: pd.Series, value: float) -> pd.Series:
    """Unknown is the same only as unknown."""
    return values.isna() if math.isnan(value) else values.between(value / SAME, value * SAME)
