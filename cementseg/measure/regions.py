"""What can be said of a crack from its pixels alone, without a centre line."""

from dataclasses import dataclass

import numpy as np

from cementseg.measure.runs import Flags, Floats, Frame, Ints, Points, Runs, greatest, points_of, values_at

SPECK_PX = 8  # no longer than this, a crack has too few pixels to show a bend or a branch
STUB_ASPECT = 3  # length over width below which a solid crack has no centre line to speak of
STUB_SOLIDITY = 0.9  # area over that of the rectangle with the same second moments
TINY_HOLE_PX = 16  # the loop round a hole of this area is too small for a centre line to follow
PINHOLE_DIRECTIONS, PINHOLE_DEEP_DIRECTIONS = 16, 10


@dataclass(frozen=True)
class Regions:
    """A value for each crack: its pixel count, and the rectangle with the same second moments.

    `axis` is a unit vector and `length` is in pixel widths, both in true proportions. A `compact` crack
    is better described by that rectangle than by a centre line.
    """

    pixels: Floats
    axis: Points
    length: Floats
    compact: Flags


def describe_regions(runs: Runs, crack: Ints, aspect: float) -> Regions:
    """Second moments of each crack, for pixels `aspect` times as high as they are wide."""
    run = runs.length.astype(float)
    pixels = np.bincount(crack, run).astype(float)  # bincount gives integers when there is nothing to count

    def mean(values: Floats) -> Floats:
        return np.bincount(crack, values * run) / pixels

    start = points_of(runs.start, runs.stride)
    x, y = start.real + (run - 1) / 2, start.imag * aspect
    x, y = x - mean(x)[crack], y - mean(y)[crack]
    xx, yy, xy = mean(x * x + run**2 / 12), mean(y * y) + aspect**2 / 12, mean(x * y)
    elongation = xx - yy + 2j * xy
    length, width = (np.sqrt(6 * (xx + yy + sign * np.abs(elongation))) for sign in (1, -1))
    area = pixels * aspect
    stub = (area > STUB_SOLIDITY * length * width) & (length < STUB_ASPECT * width)
    return Regions(
        pixels=pixels,
        axis=np.exp(0.5j * np.angle(elongation)),
        length=np.maximum(length, np.sqrt(area)),  # or a disc would be wider than it is long
        compact=stub | (length <= SPECK_PX),
    )


def fill_pinholes(frame: Frame, runs: Runs) -> None:
    """Fill tiny holes, and those that are smaller than the crack round them is thick in most directions.

    A centre line passes on both sides of every hole, so a noisy threshold would multiply the length.
    """
    gaps = runs.gaps()
    region = gaps.regions(diagonal=False)
    gaps, hole = gaps[region > 0], region[region > 0] - 1
    if not (count := region.max()):
        return
    start = points_of(gaps.start, gaps.stride)
    low = -greatest(hole, -start.real, count) - 1j * greatest(hole, -start.imag, count)
    high = greatest(hole, start.real + gaps.length - 1, count) + 1j * greatest(hole, start.imag, count)
    filled = np.bincount(hole, gaps.length) <= TINY_HOLE_PX
    frame.put(gaps[filled[hole]].pixels(), 1)
    for _ in range(2):  # filling one hole may bury its neighbour
        buried = np.flatnonzero(~filled)[_is_buried(frame, low[~filled], high[~filled])]
        filled[buried] = True
        frame.put(gaps[np.isin(hole, buried)].pixels(), 1)


def _is_buried(frame: Frame, low: Points, high: Points) -> Flags:
    """For holes whose bounding boxes have these corners."""
    centre, distances = (low + high) / 2, np.linspace(0.6, 1.4, 5)[:, None] * np.abs(high - low) + 1.5
    directions = np.exp(2j * np.pi * np.arange(PINHOLE_DIRECTIONS) / PINHOLE_DIRECTIONS)
    deep = np.sum([values_at(frame, centre + distances * way).all(axis=0) for way in directions], axis=0)
    return deep >= PINHOLE_DEEP_DIRECTIONS
