"""Checking a study's masks: drawing tiles from its images, showing them, and keeping what is traced."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cementseg.compare.tiles import Grid, Tile, checked_mixes, draw_round, grid_of, to_trace
from cementseg.micrograph import BoolImage, GreyImage, InputError
from cementseg.png import mask_png
from cementseg.report.results import Results
from cementseg.study import check
from cementseg.study.layers import decoded, sample_of, shown, stored_grey
from cementseg.study.reviewing import MOST_EDITABLE_PIXELS, Measured, measured_record
from cementseg.study.store import Store

_SURROUND = 0.2  # of a tile's side: a crack is told from a pore or a fibre by where it leads


@dataclass(frozen=True, eq=False)
class TileView:
    """A tile amid its surroundings. Only what is traced `inside` counts: on the tile, and on sample."""

    grey: GreyImage
    inside: BoolImage
    tracing: BoolImage


class Checker:
    """Draws and traces tiles among the images that count in `results`. Every change is saved at once."""

    def __init__(self, store: Store, results: Results):
        self._store, self._results = store, results
        comparison = results.comparison
        self._mixes = [] if comparison.images.empty else checked_mixes(comparison.images, comparison.mixes)
        self._files = {
            picture: file for mix in self._mixes for picture, file in zip(mix.picture, mix.file, strict=True)
        }

    def draw(self, seed: int | None = None) -> None:
        """Draw a round. Its tiles add to those of earlier rounds."""
        if not self._mixes or (self._results.images.status == "pending").any():
            raise InputError("Analyze all the images first: the tiles are drawn from every one of them.")
        if any((mix.width_px * mix.height_px > MOST_EDITABLE_PIXELS).any() for mix in self._mixes):
            raise InputError(
                f"Tiles cannot be drawn from images of over {MOST_EDITABLE_PIXELS // 10**6} megapixels. "
                "Check the model on a study of parts cut from them."
            )
        drawn = draw_round(self._mixes, cache(self._grid), np.random.default_rng(seed))
        with self._store.writing() as study:
            check.add_round(study, drawn)

    def open_round(self) -> list[Tile]:
        """The tiles of the round that is being traced, or none."""
        with self._store.reading() as study:
            return to_trace(self._mixes, check.stored_rounds(study))

    def view(self, tile: Tile) -> TileView:
        record = measured_record(self._store, self._files[tile.picture])
        with self._store.reading() as study:
            file = check.tracing_files(study).get(tile.name)
        window, inside = _window(tile, record)
        tracing = decoded(self._store.get(file)) > 0 if file else np.zeros_like(inside)
        grey = np.asarray(shown(record[0], stored_grey(self._store, record)))
        return TileView(grey[window], inside, tracing)

    def trace(self, tile: Tile, tracing: BoolImage) -> None:
        """Keep the cracks that were traced on the tile's view."""
        _, inside = _window(tile, measured_record(self._store, self._files[tile.picture]))
        if tracing.shape != inside.shape:
            raise InputError(f"A tracing of this tile has the shape {inside.shape}, not {tracing.shape}.")
        cracks = tracing & inside
        file = self._store.put("check", mask_png(cracks), ".png")
        with self._store.writing() as study:
            check.save_tracing(study, tile, file, int(np.count_nonzero(cracks)))

    def discard(self) -> None:
        """Forget all rounds and tracings."""
        with self._store.writing() as study:
            files = set(check.tracing_files(study).values())
            check.forget_check(study)
        self._store.discard(files)

    def _grid(self, file: str) -> Grid:
        return grid_of(decoded(self._results.mask(file)) > 0, _sample(measured_record(self._store, file)))


def _sample(record: Measured) -> BoolImage:
    return np.asarray(shown(record[0], sample_of(*record)))


def _window(tile: Tile, record: Measured) -> tuple[tuple[slice, slice], BoolImage]:
    """The part of the image that is shown with a tile, and where in that part a tracing counts."""
    x0, y0, x1, y1 = tile.box
    margin = round(_SURROUND * max(x1 - x0, y1 - y0))
    window = np.s_[max(y0 - margin, 0) : y1 + margin, max(x0 - margin, 0) : x1 + margin]
    sample = _sample(record)
    inside = np.zeros_like(sample)
    inside[y0:y1, x0:x1] = sample[y0:y1, x0:x1]
    return window, inside[window]
