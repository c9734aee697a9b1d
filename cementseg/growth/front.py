"""How fast cracks advance, from the time at which they reached each pixel."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cementseg.measure.depth import Depth
from cementseg.measure.runs import Floats, Points, Runs
from cementseg.measure.skeleton import skeleton_of
from cementseg.measure.thinning import thin
from cementseg.micrograph import FloatImage

_STRETCH_PX, _STRETCH_FRAMES = 30, 3
_STEADY = 0.8  # the least correlation of place and time along a stretch
_COLUMNS = ["first", "last", "length_px", "x_px_per_frame", "y_px_per_frame"]


def advances(arrival: FloatImage, ticks: Sequence[float]) -> pd.DataFrame:
    """A row for each stretch of centre line that a tip ran along: when, how far, and its velocity.

    `arrival` holds each pixel's first cracked frame, from 0, and NaN where there is none, and `ticks` each
    frame's time in intervals. A stretch spans 30 pixels and three frames, or half of that at a branch's end.
    """
    runs = Runs.of(np.isfinite(arrival))
    frame = runs.frame()
    rows: list[tuple[float, ...]] = []
    if frame.any():
        depth = Depth.of(frame, runs)
        skeleton = skeleton_of(thin(frame), depth)
        # A crack widens to either side of where its tip ran, so take the earliest pixel nearby.
        earliest = cv2.erode(np.pad(np.nan_to_num(arrival, nan=1e9), 1, "edge"), np.ones((3, 3), np.uint8))
        times = earliest.take(skeleton.pixel)
        # At a junction, the time is that of the crack that came first.
        reach = (1.5 * skeleton.radius[skeleton.ends] + 1) * (skeleton.degree[skeleton.node] > 2)
        clear = (skeleton.from_ends >= reach[:, skeleton.branch]).all(axis=0) & (times > 0) & (times < 1e9)
        for start, end in skeleton.ends.T:
            at = start + np.flatnonzero(clear[start : end + 1])
            rows += _along(skeleton.point[at], times[at].astype(int), np.asarray(ticks))
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=float)


def typical_speed(stretches: pd.DataFrame, x_size: float = 1, y_size: float = 1) -> float:
    """The median speed by length, in the pixel's unit of size a frame. NaN without a stretch."""
    if stretches.empty:
        return np.nan
    speeds = np.hypot(stretches.x_px_per_frame * x_size, stretches.y_px_per_frame * y_size)
    return float(np.quantile(speeds, 0.5, weights=stretches.length_px, method="inverted_cdf"))


def speeds_by_frame(stretches: pd.DataFrame, count: int, x_size: float = 1, y_size: float = 1) -> NDArray:
    """For each frame, the median speed of the tips that are on the move; NaN where none is."""
    speeds = np.hypot(stretches.x_px_per_frame * x_size, stretches.y_px_per_frame * y_size).to_numpy()
    first, last = stretches["first"].to_numpy(), stretches["last"].to_numpy()
    moving = (speeds[(first <= index) & (index <= last)] for index in range(count))
    return np.array([np.median(now) if len(now) else np.nan for now in moving])


def _along(points: Points, times: NDArray[np.integer], ticks: Floats) -> Iterator[tuple[float, ...]]:
    start = 0
    while start < len(points) - 1:
        far = np.abs(points[start:] - points[start]) / _STRETCH_PX
        span = np.minimum(far, np.abs(times[start:] - times[start]) / _STRETCH_FRAMES)
        length = int(np.argmax(span >= 1)) or len(span) - 1
        part, start = slice(start, start + length + 1), start + length
        if span[length] < 0.5:
            continue
        chord = points[part][-1] - points[part][0]
        place, when = (points[part] * chord.conjugate()).real / abs(chord), times[part]
        # Times are whole frames, so only the places where they step say where the tip stood.
        steps = np.flatnonzero(np.diff(when))
        stood = (place[steps] + place[steps + 1]) / 2
        came, left = np.sort([when[steps], when[steps + 1]], axis=0)
        at = (ticks[came] + ticks[left - 1]) / 2
        if np.ptp(at) and np.ptp(stood) and abs(np.corrcoef(stood, at)[0, 1]) >= _STEADY:
            velocity = chord / abs(chord) / np.polyfit(stood, at, 1)[0]
            yield when.min(), when.max(), abs(chord), velocity.real, velocity.imag
