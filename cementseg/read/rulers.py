"""Shapes that could be a scale bar, measured to a fraction of a pixel.

Four kinds are known: a solid bar (edge to edge), a line with end caps (cap centre to cap centre), a line
that its label splits in two (FEI), and a row of eleven ticks (Hitachi).
"""

from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from cementseg.micrograph import Box
from cementseg.read.ink import Ink, around, gaps, grown, inside, opened, runs

_TICKS = 11
_MARGIN = 6  # pixels looked at beyond a line


@dataclass(frozen=True)
class Ruler:
    """`parts` are the boxes of its ink. `length_px` is None where an end is cut off, hidden or in doubt."""

    parts: tuple[Box, ...]
    length_px: float | None

    @property
    def box(self) -> Box:
        return around(list(self.parts))

    @property
    def split(self) -> bool:
        """Whether the label belongs between two halves."""
        return len(self.parts) == 2

    @property
    def ticked(self) -> bool:
        return len(self.parts) > 2


@dataclass(frozen=True)
class _End:
    """`edge` and `cap`, the centre of a thin upright stroke, are columns. `free` says that the ground shows
    beyond the end; `flare` counts the columns where ink stands off the line.
    """

    edge: float
    free: bool
    flare: int = 0
    cap: float | None = None
    cap_rows: int = 0


@dataclass(frozen=True)
class _Line:
    box: Box
    weight: float
    left: _End
    right: _End


def ruler_pixels(ink: Ink, rulers: list[Ruler]) -> np.ndarray:
    """A mask of the rulers' ink, with the caps and ticks that stand on their lines."""
    mask = np.zeros_like(ink.mask)
    reach = max(mask.shape) // 40
    for part in (part for ruler in rulers for part in ruler.parts):
        x0, y0, x1, y1 = grown(part, 1, 0, mask.shape)
        inside(mask, part)[:] = 1
        for rows in (np.arange(y0 - 1, max(y0 - reach, -1), -1), np.arange(y1, min(y1 + reach, len(mask)))):
            mask[rows, x0:x1] |= np.minimum.accumulate(ink.mask[rows, x0:x1], axis=0)
    return cv2.dilate(mask, np.ones((3, 3), np.uint8))


def find_rulers(ink: Ink) -> list[Ruler]:
    lines = _lines(ink)
    rulers, pieces = [], set()
    for a, b in combinations(sorted(lines, key=lambda line: line.box), 2):
        gap, overlap = gaps(a.box, b.box)
        first, second = a.box[2] - a.box[0], b.box[2] - b.box[0]
        level = overlap < 0 and abs(a.box[1] - b.box[1]) <= 1 and abs(a.box[3] - b.box[3]) <= 1
        if level and 0.65 < a.weight / b.weight < 1.55 and gap < 4 * min(first, second):
            pieces |= {a, b}  # neither half of a split bar, nor one dash of several, is a ruler by itself
            even = abs(first - second) <= 0.1 * first + 6
            rulers.append(Ruler((a.box, b.box), _length(a.left, b.right, ink) if even else None))
    rulers += [
        Ruler((line.box,), _length(line.left, line.right, ink)) for line in lines if line not in pieces
    ]
    return rulers + _tick_rows(ink)


def _length(left: _End, right: _End, ink: Ink) -> float | None:
    rows, width = ink.strength.shape
    border = 1.5 + 0.002 * width
    if left.edge < border or right.edge > width - border:
        return None
    if left.cap and right.cap:
        walls = ink.plain and min(left.cap_rows, right.cap_rows) > 0.85 * rows  # of a table's cell
        return None if walls else right.cap - left.cap
    if min(left.flare, right.flare) > 0.08 * (right.edge - left.edge):
        return None  # with ends this broad, it is unclear where the length is taken
    # JPEG can make one of two knobs pass for a cap; over the sample, the other cap may be hidden.
    knobs = max(left.cap_rows, right.cap_rows) <= width / 100 + 4 or (left.flare and right.flare)
    if (left.cap or right.cap) and not (ink.plain and knobs):
        return None
    return (
        right.edge - left.edge
        if left.free and right.free and abs(left.flare - right.flare) <= 4 + width / 250
        else None
    )


def _lines(ink: Ink) -> list[_Line]:
    """Straight level lines of even weight, thick or thin."""
    side = max(ink.strength.shape)
    shortest = max(15, side // 64)
    long_ink = opened(ink.mask, shortest, 1)
    lines = []
    for contour in cv2.findContours(long_ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, rows = cv2.boundingRect(contour)
        if width < 2.5 * rows:
            continue
        core = _core(ink, long_ink, (x, y, x + width, y + rows), shortest)
        if core and core[3] - core[1] <= side // 25 and (line := _measure(ink, core)):
            lines.append(line)
    return lines


def _core(ink: Ink, long_ink: np.ndarray, box: Box, shortest: int) -> Box | None:
    """A line without what clings to it: bright sample, or a table's fainter rule that continues it."""
    x0, y0, x1, y1 = box
    if ink.plain:
        weight = inside(ink.strength, box).sum(axis=0, dtype=np.float32)
        heavy = runs(weight > 0.65 * opened(weight[None], shortest, 1).max())
        start, end = max(heavy.tolist(), key=lambda run: run[1] - run[0])
        x0, x1 = x0 + start, x0 + end
    full = np.flatnonzero(long_ink[y0:y1, x0:x1].sum(axis=1) >= 0.9 * (x1 - x0))
    if not len(full) or x1 - x0 < max(shortest, 2.5 * len(full)) or full[-1] - full[0] >= len(full):
        return None
    return x0, y0 + int(full[0]), x1, y0 + int(full[-1]) + 1


def _measure(ink: Ink, box: Box) -> _Line | None:
    x0, y0, x1, y1 = box
    window = _padded(ink.strength, (x0 - _MARGIN, y0 - 3, x1 + _MARGIN, y1 + 3))
    # The rows that touch the line may be blurred into it, so its flanks are the next; two, against speckle.
    outer = 1 if ink.plain else 0
    flank = np.maximum(window[outer:2].min(axis=0), window[::-1][outer:2].min(axis=0))
    if np.count_nonzero(flank[_MARGIN:-_MARGIN] > ink.threshold) / (x1 - x0) > 0.3:
        return None
    along = window[3:-3].mean(axis=0)
    body = along[_MARGIN + 1 : -_MARGIN - 1]
    level = float(np.median(body))
    if not ink.plain and y1 - y0 > 2 and level < 200:
        return None  # only a thin line fades
    uneven = np.abs(body - level) > (0.15 if ink.plain else 0.1) * level
    if uneven.mean() > 0.2:
        return None
    left = _end(ink, along / level, flank, box, x0 - _MARGIN, 1)
    right = _end(ink, along[::-1] / level, flank[::-1], box, x1 + _MARGIN, -1)
    return _Line(box, float(np.median(window[2:-2].sum(axis=0)[_MARGIN:-_MARGIN])), left, right)


def _end(ink: Ink, along: np.ndarray, flank: np.ndarray, box: Box, origin: int, inwards: int) -> _End:
    """One end of a line, from profiles that start at `origin`, outside it, and run `inwards` (+1 or -1)."""
    # The edge lies where the profile crosses halfway between the ground and the line.
    ground = float(np.median(along[: _MARGIN - 2]))
    half = (min(ground, 0.7) + 1) / 2
    first = _MARGIN - 2 + int((along[_MARGIN - 2 :] >= half).argmax())
    rise = along[first] - along[first - 1]
    edge = first + 0.5 - (min(1, (along[first] - half) / rise) if rise > 0 else 0.5)
    blunt = along[first + 2] - along[first - 3] > 0.65 * (1 - ground)  # a level crack tapers
    end = _End(origin + inwards * float(edge), free=ground < 0.5 if ink.plain else ground < 0.7 and blunt)
    peak = _MARGIN - 2 + int(flank[_MARGIN - 2 : _MARGIN + 2].argmax())
    if flank[peak] <= (65 if ink.plain else 160):
        return end
    start, stop = next(run for run in runs(flank > flank[peak] / 2).tolist() if run[1] > peak)
    column = ink.strength[:, int(origin + inwards * (peak + 0.5))]
    crossing = [run for run in runs(column > flank[peak] / 2).tolist() if run[0] < box[3] and run[1] > box[1]]
    top, bottom = (crossing[0][0], crossing[-1][1]) if crossing else (0, 0)
    if not start or bottom - top < max(2 * (stop - start), box[3] - box[1] + 3):
        return replace(end, flare=stop - start)  # a knob or an arrowhead
    # The line itself would pull the centre inwards, so the cap is measured at its farther tip.
    arm = (
        (top, (top + box[1]) // 2) if box[1] - top > bottom - box[3] else ((box[3] + bottom + 1) // 2, bottom)
    )
    left, right = sorted(origin + inwards * at for at in (start, stop))
    centre = _centre(ink, (left, arm[0], right, arm[1]))
    return replace(end, flare=stop - start, cap=centre, cap_rows=bottom - top)


def _padded(array: np.ndarray, box: Box) -> np.ndarray:
    """A box of an array, with zeros where it reaches outside."""
    x0, y0, x1, y1 = box
    rows, width = array.shape
    return cv2.copyMakeBorder(
        array[max(y0, 0) : y1, max(x0, 0) : x1],
        max(-y0, 0),
        max(y1 - rows, 0),
        max(-x0, 0),
        max(x1 - width, 0),
        cv2.BORDER_CONSTANT,
    )


def _tick_rows(ink: Ink) -> list[Ruler]:
    """Evenly spaced equal ticks. The label is for ten intervals, so with any other count an end is lost."""
    x0, y0, x1, y1, area = ink.blobs.T
    width, height, side = x1 - x0, y1 - y0, max(ink.strength.shape)
    shaped = (height >= max(3, side // 400)) & (width <= height + 1) & (width <= side // 100 + 1)
    ticks = ink.blobs[shaped & ((area >= 0.5 * width * height) | (width <= 3))]
    spans, counts = np.unique(ticks[:, 1].astype(np.int64) << 32 | ticks[:, 3], return_counts=True)
    rulers = set()
    for span in spans[counts >= 5].tolist():
        row = ticks[(abs(ticks[:, 1] - (span >> 32)) <= 1) & (abs(ticks[:, 3] - (span & 0xFFFFFFFF)) <= 1)]
        row = row[np.argsort(row[:, 0])]
        pitch = np.diff(row[:, 0] + row[:, 2]) / 2
        usual = np.median(pitch)
        if usual < 2.5 * np.median(row[:, 2] - row[:, 0]):
            continue
        for start, stop in runs(abs(pitch - usual) <= 1.5 + 0.03 * usual).tolist():
            if stop - start >= 6:
                parts = tuple(around(tick[None]) for tick in row[start : stop + 1])
                length = _centre(ink, parts[-1]) - _centre(ink, parts[0])
                rulers.add(Ruler(parts, length if len(parts) == _TICKS else None))
    return sorted(rulers, key=lambda ruler: ruler.box)


def _centre(ink: Ink, tick: Box) -> float:
    weights = _padded(ink.strength, (tick[0] - 1, tick[1], tick[2] + 1, tick[3])).sum(axis=0) + 1
    return tick[0] - 0.5 + float(np.average(np.arange(len(weights)), weights=weights))
