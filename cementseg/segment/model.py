"""A model folder, and the crack probability that it gives."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from cementseg.bands import Image, bands, mask_rows
from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import BoolImage, FloatImage, GreyImage, InputError
from cementseg.segment.card import WEIGHTS, read_card, widths_of
from cementseg.segment.coarse import crack_logits
from cementseg.segment.normalise import input_levels, to_input
from cementseg.segment.runtime import Network, has_gpu, on_cpu, on_gpu
from cementseg.segment.threshold import cracks_above
from cementseg.segment.tiling import tiled_strips

_PASSES_VERSION = 3  # raise it when the same weights come to give other masks, so that studies are redone
_MOSAIC_PIXELS = 10**8
# The coarse passes see a block at a time. Its side and overlap; a mosaic has less memory to spare.
BLOCK, _MOSAIC_BLOCK = (5120, 640), (3744, 224)


class Model:
    """Finds cracks, on a GPU if there is one. One instance may serve several threads.

    `id` is the card's name with a hash of all that decides a mask, as the `model` column shows it.
    """

    def __init__(self, folder: Path | str = DEFAULT_MODEL, threads: int = 0):
        self.folder = Path(folder).resolve()
        self.card = read_card(self.folder)
        self.threshold = float(self.card["threshold"])
        self.device: Literal["cpu", "cuda"] = "cuda" if has_gpu() else "cpu"
        self._weights = (self.folder / WEIGHTS).read_bytes()
        digest = hashlib.sha256(self._weights)
        digest.update(repr((self.threshold, _PASSES_VERSION)).encode())
        self.id = f"{self.card['name']} {digest.hexdigest()[:8]}"
        self._network: Network | None = None
        self._threads, self._opening = threads, threading.Lock()

    def open(self, threads: int | None = None) -> Network:
        """Load the network, if need be. On the CPU one image takes `threads`, or with 0 all cores."""
        with self._opening:
            if self.device == "cpu" and threads not in (None, self._threads):
                self._network, self._threads = None, threads or 0
            try:
                if self._network is None and self.device == "cuda":
                    self._network = on_gpu(self._weights, widths_of(self.card))
                if self._network is None:
                    self._network, self.device = on_cpu(self._weights, self._threads), "cpu"
            except InputError as error:
                raise InputError(
                    f"{self.folder / WEIGHTS} cannot be used: {error}. Copy it again."
                ) from error
            return self._network

    def probability(self, grey: GreyImage, sample: Image | None = None) -> GreyImage:
        """Crack probability from 0 to 255, at the image's own size, and 0 outside `sample`."""
        return np.concatenate([rows for _, rows in self.probability_strips(grey, sample)])

    def probability_strips(self, grey: Image, sample: Image | None = None) -> Iterator[tuple[int, GreyImage]]:
        """The same in strips from top to bottom, each with its first row, in the memory of a few strips."""
        height, width = grey.shape
        inside = (
            mask_rows(grey.shape, lambda rows: np.ones_like(grey[rows], bool)) if sample is None else sample
        )
        top, bottom, columns = _extent(inside)
        levels = input_levels(grey, sample)

        @lru_cache(maxsize=1)
        def cropped(start: int, stop: int) -> tuple[GreyImage, BoolImage]:
            rows = slice(top + start, top + stop)
            return grey[rows][:, columns], inside[rows][:, columns]

        def network_input(rows: slice, part: slice) -> FloatImage:
            pixels, shown = cropped(rows.start, rows.stop)
            return to_input(pixels[:, part], levels, shown[:, part])

        yield from _blank(0, top, width)
        row = top
        for found in self._strips(network_input, (bottom - top, columns.stop - columns.start)):
            for rows in bands(found.shape):
                strip = np.pad(found[rows], ((0, 0), (columns.start, width - columns.stop)))
                yield row, strip * inside[row : row + len(strip)]
                row += len(strip)
        yield from _blank(bottom, height, width)
        if height * width > _MOSAIC_PIXELS and self.device == "cpu":
            self._network = None  # it keeps its working memory, which measuring the mosaic needs

    def mask(self, probability: GreyImage, shift: float = 0) -> BoolImage:
        """Crack pixels at the card's threshold, moved by `shift`."""
        return cracks_above(probability, self.threshold + shift)

    def _strips(
        self, part: Callable[[slice, slice], FloatImage], shape: tuple[int, int]
    ) -> Iterator[GreyImage]:
        """Each block becomes 8-bit at once: a mosaic's strip in float32 would take 300 MB for every copy."""
        if not shape[0]:
            return
        network, (side, overlap) = (
            self.open(),
            _MOSAIC_BLOCK if shape[0] * shape[1] > _MOSAIC_PIXELS else BLOCK,
        )
        yield from tiled_strips(
            lambda block: _probability(crack_logits(network, block)), part, shape, side, overlap
        )


def _probability(logits: FloatImage) -> GreyImage:
    odds_against = np.exp(-logits)
    odds_against += 1
    return np.asarray(cv2.convertScaleAbs(np.divide(255, odds_against, out=odds_against)), np.uint8)


def _extent(sample: Image) -> tuple[int, int, slice]:
    """The first row, the row after the last, and the columns that hold any sample."""
    parts = [(part.any(1), part.any(0)) for rows in bands(sample.shape) for part in [sample[rows]]]
    rows = np.flatnonzero(np.concatenate([by_row for by_row, _ in parts]))
    columns = np.flatnonzero(np.any([by_column for _, by_column in parts], axis=0))
    if not len(rows):
        return 0, 0, slice(0, 0)
    return int(rows[0]), int(rows[-1]) + 1, slice(int(columns[0]), int(columns[-1]) + 1)


def _blank(top: int, bottom: int, width: int) -> Iterator[tuple[int, GreyImage]]:
    for rows in bands((bottom - top, width)):
        yield top + rows.start, np.zeros((rows.stop - rows.start, width), np.uint8)
