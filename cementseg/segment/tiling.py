"""Running a network on an image of any size."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from cementseg.micrograph import FloatImage

STRIDE = 32  # the network's sides, and the offsets at which it gives the same answer
TILE, OVERLAP = 1344, 128  # of one run of the network, which takes about 150 bytes a pixel
_FADE = 48  # in the middle of an overlap; a tile's outer pixels lack context, and are not used


def _spans(size: int, tile: int, overlap: int) -> list[tuple[int, int]]:
    """The fewest overlapping spans of at most `tile` that cover `size`. They start on the stride."""
    count = max(1, math.ceil((size - overlap) / (tile - overlap)))
    starts = [STRIDE * round(index * (size - overlap) / count / STRIDE) for index in range(count)]
    return list(zip(starts, [*(start + overlap for start in starts[1:]), size], strict=True))


def _faded(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Two views of an overlap, going over from one to the other along the first axis."""
    share = np.clip((np.arange(len(before), dtype=np.float32) + 0.5 - len(before) / 2) / _FADE + 0.5, 0, 1)
    mixed = before * (1 - share[:, None]) + after * share[:, None]
    return np.rint(mixed) if after.dtype == np.uint8 else mixed


def _joined(pieces: Iterator[np.ndarray], count: int, overlap: int) -> Iterator[np.ndarray]:
    """`count` pieces that overlap along their first axis, as pieces that abut."""
    tail = None
    for index, piece in enumerate(pieces, 1):
        if tail is not None:
            piece[:overlap] = _faded(tail, piece[:overlap])
        tail = piece[-overlap:].copy() if index < count else None
        yield piece[:-overlap] if index < count else piece


def tiled_strips(
    work: Callable[[FloatImage], np.ndarray],
    part: Callable[[slice, slice], FloatImage],
    shape: tuple[int, ...],
    tile: int,
    overlap: int,
) -> Iterator[np.ndarray]:
    """`work` on an image of any `shape`, as strips from top to bottom. One `part` is asked for at a time.

    An image larger than a tile goes in tiles that are faded together.
    """
    height, width = shape
    if height * width <= tile**2:
        tile = max(shape) + overlap
    down, across = _spans(height, tile, overlap), _spans(width, tile, overlap)

    def strip(rows: slice) -> np.ndarray:
        tiles = (work(part(rows, slice(*span))).T for span in across)
        parts = [piece.T for piece in _joined(tiles, len(across), overlap)]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    return _joined((strip(slice(*span)) for span in down), len(down), overlap)


def run_tiled(network: Callable[[FloatImage], FloatImage], image: FloatImage, tile: int = TILE) -> FloatImage:
    """`network(image)`, padded to the network's stride and, if large, in tiles."""
    padded = np.pad(image, [(0, -side % STRIDE) for side in image.shape])
    strips = [
        *tiled_strips(network, lambda rows, columns: padded[rows, columns], padded.shape, tile, OVERLAP)
    ]
    return (np.vstack(strips) if len(strips) > 1 else strips[0])[: image.shape[0], : image.shape[1]]
