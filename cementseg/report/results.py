"""Everything a report is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from cementseg.compare.comparison import Comparison, compare
from cementseg.compare.design import Design
from cementseg.compare.tiles import Round


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    svg: str


@dataclass(frozen=True, eq=False)
class Section:
    """A further part of the report. `table` has text in its cells, and `table_file` holds all its rows."""

    title: str
    sentences: list[str]
    figures: list[Figure] = field(default_factory=list)
    table: pd.DataFrame | None = None
    table_file: str = ""
    methods: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Results:
    """A study's measurements at one moment.

    `widths` (file, width_um, length_um) and `orientations` (file, orientation_deg, length_um) hold crack
    length by local width and direction. `strengths` has mix, condition and strength_mpa, a row a cube.
    `models` maps the `model` column to model cards. The three functions take a `file` and give a small JPEG
    overlay, a full-size PNG overlay and the PNG mask. `sections` makes further parts of the report,
    and `rounds` are the tiles drawn to check the masks.
    """

    images: pd.DataFrame
    cracks: pd.DataFrame
    widths: pd.DataFrame
    orientations: pd.DataFrame
    strengths: pd.DataFrame
    design: Design
    models: dict[str, dict[str, Any]]
    preview: Callable[[str], bytes]
    overlay: Callable[[str], bytes]
    mask: Callable[[str], bytes]
    sections: Callable[[], list[Section]] = list
    rounds: Sequence[Round] = ()

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.images, self.design, self.rounds)

    @property
    def masked_files(self) -> dict[str, str]:
        """The `file` of each measured image, by the path that the `mask` column gives."""
        measured = self.images[self.images.status.isin(["ok", "no scale"])]
        return dict(zip(measured["mask"], measured.file, strict=True))

    @cached_property
    def strength_summary(self) -> pd.DataFrame:
        """Mean, standard deviation and number of the strengths of each mix and condition."""
        strengths = self.strengths.reindex(columns=["mix", "condition", "strength_mpa"])
        groups = strengths.astype({"mix": str, "condition": str, "strength_mpa": float}).groupby(
            ["mix", "condition"], sort=False, as_index=False
        )
        return groups.strength_mpa.agg(strength_mpa="mean", strength_mpa_sd="std", strength_mpa_n="count")

    def with_strength(self, mixes: pd.DataFrame) -> pd.DataFrame:
        """The mix table with strengths beside it. A strength with no condition serves all that lack one."""
        summary = self.strength_summary
        if summary.empty:
            return mixes
        keys = pd.DataFrame(self._strength_keys(mixes), columns=["mix", "condition"], dtype=str)
        found = keys.merge(summary, how="left").drop(columns=["mix", "condition"])
        return mixes.join(found.set_axis(mixes.index))

    @property
    def unmatched_strengths(self) -> pd.DataFrame:
        """Strengths that stand beside no row of the mix table, as of an age that was not imaged."""
        summary = self.strength_summary
        matched = summary.set_index(["mix", "condition"]).index.isin(
            self._strength_keys(self.comparison.mixes)
        )
        return summary[~matched]

    def _strength_keys(self, mixes: pd.DataFrame) -> list[tuple[str, str]]:
        known = set(zip(self.strength_summary.mix, self.strength_summary.condition, strict=True))
        return [key if key in known else (key[0], "") for key in zip(mixes.mix, mixes.condition, strict=True)]
