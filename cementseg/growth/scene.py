"""What all frames have in common: the uncracked surface, and where it lies in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import cv2
import numpy as np
from scipy.ndimage import median_filter

from cementseg.growth.drift import Move, corners_after, follow, moved, reach, shift
from cementseg.growth.frames import Frames
from cementseg.micrograph import BoolImage, FloatImage, InputError
from cementseg.read.matching import some

_MOST_BACKGROUNDS = 16
_STILL_PX = 1  # less drift than this is not worth the blur of resampling
_NOTABLE_ZOOM = 0.02
_LIGHT_CELLS, _CELL_SIDE = 8, 16


@dataclass(frozen=True, eq=False)
class Scene:
    """`background` lies as the first frame does, and `moves` lead from there to each frame.

    `uncracked` is one real frame of those that the background is the mean of.
    """

    background: FloatImage
    uncracked: FloatImage
    moves: Sequence[Move]
    sample: BoolImage
    match_light: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.background.shape

    def pair(self, frame: FloatImage, index: int) -> FloatImage:
        """(2, rows, columns): a frame in the background's light, and the background in the frame's place.

        The frame itself is never resampled. Both have the background's mean at 0 and its spread near 1.
        """
        level = self._level
        background = moved(self.background, self.moves[index], self.shape, outside=level)
        if self.match_light:
            frame = in_light_of(background, frame)
        both = np.stack([frame, background])
        both -= level
        both *= self._gain
        return both

    def between(self, start: int, end: int) -> Move:
        return self.moves[end] @ np.linalg.inv(self.moves[start])

    @cached_property
    def drifts(self) -> bool:
        return any(reach(move, self.shape) for move in self.moves)

    @cached_property
    def canvas(self) -> tuple[tuple[int, int], list[Move]]:
        """The shape of a picture that holds all that any frame shows, and the move from it to each frame."""
        corners = np.hstack([corners_after(np.linalg.inv(move), self.shape) for move in self.moves])
        low, high = corners.min(axis=1).round(), corners.max(axis=1).round()
        columns, rows = (high - low).astype(int).tolist()
        if rows * columns > 6 * self.background.size:
            raise InputError("The view wanders off the part that the first frame shows. Split the recording.")
        return (rows, columns), [move @ shift(*low) for move in self.moves]

    @cached_property
    def _level(self) -> float:
        return float(self.background[self.sample].mean())

    @cached_property
    def _gain(self) -> FloatImage:
        spread = max(float(self.background[self.sample].std()), 0.02 * abs(self._level)) or 1
        return np.divide(self.sample, spread, dtype=np.float32)


def survey(
    frames: Frames, backgrounds: Frames | None, sample: BoolImage, drift: bool, match_light: bool
) -> tuple[Scene, list[str]]:
    """Read every frame once, to check it and to find the drift. Also gives sentences for the user."""
    first, name = frames[0], frames.names[0]
    moves, lost = [shift(0, 0)], []
    pictures = frames.of_one_size(sample.shape, name)
    found = follow(pictures, sample) if drift else (np.eye(3) for _ in pictures)
    for later, move in islice(zip(frames.names, found, strict=True), 1, None):
        moves.append(moves[-1] if move is None else move)
        lost += [later] * (move is None)
    notes = []
    centre = (first.shape[1] / 2, first.shape[0] / 2, 1)
    farthest = max(reach(move, first.shape) for move in moves)
    if (
        farthest < 2 * _STILL_PX
        and max(np.hypot(*(move @ centre - centre)[:2]) for move in moves) < _STILL_PX
    ):
        moves = [np.eye(3)] * len(moves)
    else:
        notes.append(f"The picture drifts by up to {farthest:.1f} pixels, which was corrected.")
    if (zoom := max(abs(np.linalg.det(move) ** 0.5 - 1) for move in moves)) > _NOTABLE_ZOOM:
        notes.append(
            f"The picture grows or shrinks by up to {zoom:.0%}. One pixel size serves all frames, which is "
            "right if the specimen changed its size, and wrong if the camera came nearer or zoomed."
        )
    if lost:
        notes.append(f"Too little texture to measure drift in {some(lost)}: taken not to have moved.")
    uncracked = [first]
    if backgrounds:
        uncracked = list(islice(backgrounds.of_one_size(sample.shape, name), _MOST_BACKGROUNDS))
        if drift:
            places = islice(follow(chain([first], uncracked), sample), 1, None)
            uncracked = [
                moved(frame, np.linalg.inv(move), first.shape, float(frame.mean()))
                if move is not None and reach(move, first.shape) > _STILL_PX / 2
                else frame
                for frame, move in zip(uncracked, list(places), strict=True)
            ]
    return Scene(np.mean(uncracked, axis=0), uncracked[-1], moves, sample, match_light), notes


def in_light_of(background: FloatImage, frame: FloatImage) -> FloatImage:
    """`frame` with the smooth gain that brings it nearest to `background`. Medians pass over the cracks."""
    side = _LIGHT_CELLS * _CELL_SIDE
    wanted, has = (
        cv2.resize(image, (side, side), interpolation=cv2.INTER_LINEAR) for image in (background, frame)
    )
    if min(wanted.mean(), has.mean()) <= 0:  # not a brightness, or a frame without light
        return frame
    ratio = (np.abs(wanted) + 0.01 * wanted.mean()) / (np.abs(has) + 0.01 * has.mean())
    cells = np.median(ratio.reshape(_LIGHT_CELLS, _CELL_SIDE, _LIGHT_CELLS, _CELL_SIDE), axis=(1, 3))
    return frame * cv2.resize(median_filter(cells, 3, mode="nearest"), frame.shape[::-1])
