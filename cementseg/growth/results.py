"""What a run found, in pixels and frames, and the same in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cementseg.compare.wording import count, listing, number
from cementseg.growth.front import speeds_by_frame, typical_speed
from cementseg.growth.timing import time_unit
from cementseg.micrograph import FloatImage, Scale
from cementseg.read.matching import some


@dataclass(frozen=True, eq=False)
class Growth:
    """The results for one sequence.

    `measured` has a row for each frame, in pixels, and `stretches` those of `front.advances`. `arrival` holds
    each pixel's first cracked frame, from 0, or NaN. `method` says how the network was made, `ticks` are
    the frames' times in intervals, and `aspect` is the shape of the pixel that lengths were measured with.
    """

    measured: pd.DataFrame
    stretches: pd.DataFrame
    arrival: FloatImage
    method: dict[str, Any]
    notes: list[str]
    ticks: list[float]
    aspect: float = 1
    scale: Scale | None = None
    interval_s: float | None = None

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The rows of frames.csv. What needs a scale or an interval is empty without it."""
        (x_um, y_um), rows = self._pixel_um, self.measured
        interval = self.interval_s or np.nan
        table = pd.DataFrame(
            {
                "file": rows.file,
                "frame": rows.index + 1,
                "time_s": np.multiply(self.ticks, interval),
                "crack_area_um2": rows.crack_area_px * x_um * y_um,
                "crack_length_um": rows.crack_length_px
                * (x_um if np.isclose(y_um / x_um, self.aspect) else np.nan),
                "front_speed_m_per_s": speeds_by_frame(self.stretches, len(rows), x_um, y_um)
                / interval
                / 1e6,
                "front_speed_px_per_frame": speeds_by_frame(self.stretches, len(rows)),
                "crack_area_fraction": rows.crack_area_px / rows.analysed_area_px,
            }
        )
        return table.join(rows.drop(columns="file")).assign(
            pixel_size_x_um=x_um, pixel_size_y_um=y_um, scale_source=self.scale.source if self.scale else ""
        )

    @property
    def front_speed_px_per_frame(self) -> float:
        return typical_speed(self.stretches)

    @property
    def front_speed_m_per_s(self) -> float:
        """NaN without a scale, an interval or a tip that advances."""
        if not (self.scale and self.interval_s):
            return np.nan
        return typical_speed(self.stretches, *self._pixel_um) / self.interval_s / 1e6

    @property
    def next_to_label(self) -> int | None:
        """The index of the frame with the most doubtful pixels, favouring those far from any label."""
        labelled = np.flatnonzero(self.measured.label != "")
        apart = np.abs(np.arange(len(self.measured))[:, None] - labelled).min(axis=1)
        gain = self.measured.doubtful_px.to_numpy() * np.sqrt(apart)
        return int(gain.argmax()) if gain.any() else None

    @property
    def length_unit(self) -> tuple[str, float]:
        """The unit to show lengths and areas in, and its length in µm."""
        return ("mm", 1e3) if self.frames.crack_area_um2.max() >= 1e5 else ("µm", 1)

    @property
    def speed_unit(self) -> tuple[str, float]:
        """The unit to show speeds in, and how many of it make 1 m/s."""
        units = (("m/s", 1.0), ("mm/s", 1e3), ("mm/min", 6e4), ("mm/h", 3.6e6), ("µm/h", 3.6e9))
        return next((unit for unit in units if self.front_speed_m_per_s * unit[1] >= 0.5), units[-1])

    @property
    def findings(self) -> list[str]:
        table = self.frames
        last = table.iloc[-1]
        span = ""
        if self.interval_s:
            unit, seconds = time_unit(last.time_s)
            span = f" over {number(last.time_s / seconds)} {unit}"
        size = f"{number(last.crack_area_px)} pixels of crack, {number(last.crack_length_px)} pixels long"
        if self.scale:
            unit, um = self.length_unit
            area, length = number(last.crack_area_um2 / um**2), number(last.crack_length_um / um)
            size = f"{area} {unit}² of crack, {length} {unit} long"
        sentences = [
            f"{count(len(table), 'frame')}{span}, learnt from the labels of "
            f"{some(list(table.file[table.label != '']))}.",
            f"The last frame has {size}, with {count(last.branch_points, 'branch point')} and "
            f"{count(last.fragment_count, 'fragment')}.",
        ]
        if self.stretches.empty:
            sentences.append(
                "No crack tip could be followed over several frames, so there is no front speed."
            )
        else:
            speed = f"{number(self.front_speed_px_per_frame)} pixels a frame"
            if self.scale and self.interval_s:
                speed = f"{number(self.front_speed_m_per_s * self.speed_unit[1])} {self.speed_unit[0]}"
            sentences.append(f"The crack front advances at {speed} (the median over the cracks' length).")
        if lacking := [
            name for name, has in (("pixel size", self.scale), ("frame interval", self.interval_s)) if not has
        ]:
            sentences.append(f"Without the {listing(lacking)}, the columns that need it are empty.")
        return sentences

    @property
    def _pixel_um(self) -> tuple[float, float]:
        return (self.scale.x_um, self.scale.y_um) if self.scale else (np.nan, np.nan)
