"""Outlines that a person draws on an image: regions, and the face of a cube.

Points are (x, y) in pixels from the image's top left corner, so the first pixel's centre is (0.5, 0.5).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cementseg.micrograph import BoolImage, InputError, Scale
from cementseg.report.terms import FACE_SOURCE

Point = tuple[float, float]
_SHORTEST_SIDE_PX = 16
_MOST_FORESHORTENING = 4  # longest side over shortest
_FRACTION_BITS = 4


@dataclass(frozen=True)
class Region:
    """A polygon to `keep`, or else to leave out."""

    points: tuple[Point, ...]
    keep: bool


@dataclass(frozen=True)
class Face:
    """A square face seen in perspective. Its `corners` run clockwise from the top left."""

    corners: tuple[Point, ...]
    edge_um: float

    @classmethod
    def through(cls, points: Sequence[Point], edge_um: float) -> "Face":
        """The face with these four corners, given in any order."""
        if len(points) != 4:
            raise InputError(f"A cube's face has 4 corners, not {len(points)}.")
        x, y = (np.array(points) - np.mean(points, axis=0)).T
        around = np.argsort(np.arctan2(y, x))
        around = np.roll(around, -np.argmin((x + y)[around]))
        face = cls(tuple((float(points[at][0]), float(points[at][1])) for at in around), edge_um)
        shortest = max(_SHORTEST_SIDE_PX, max(face._sides) / _MOST_FORESHORTENING)
        if min(face._sides) < shortest or not cv2.isContourConvex(np.array(face.corners, np.float32)):
            raise InputError(
                "These four points do not outline a face that can be measured. Click the corners of one "
                "face, on a photograph taken roughly square on."
            )
        return face

    @property
    def side_px(self) -> int:
        """The side of the square-on picture: that of the nearest edge, so that no detail is lost."""
        return round(max(self._sides))

    @property
    def scale(self) -> Scale:
        """Of the square-on picture."""
        return Scale(self.edge_um / self.side_px, self.edge_um / self.side_px, FACE_SOURCE)

    @property
    def homography(self) -> np.ndarray:
        """From the photograph's pixel indices to those of the square-on picture."""
        square = self.side_px * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        seen, true = (np.array(points, np.float32) - 0.5 for points in (self.corners, square))
        return cv2.getPerspectiveTransform(seen, true)

    def square_on(self, image: np.ndarray) -> np.ndarray:
        """The face of a grey image or mask. A mask takes its nearest pixel, which does not bias its area."""
        is_mask = image.dtype == bool
        return cv2.warpPerspective(
            image.view(np.uint8),
            self.homography,
            (self.side_px, self.side_px),
            flags=cv2.INTER_NEAREST if is_mask else cv2.INTER_LINEAR,
        ).view(image.dtype)

    @property
    def _sides(self) -> list[float]:
        return [math.dist(self.corners[at - 1], self.corners[at]) for at in range(4)]


def outlined(sample: BoolImage, regions: Sequence[Region], face: Face | None) -> BoolImage:
    """What is left of `sample`: on the face, in any region to keep, and in none to leave out."""
    if kept := [region.points for region in regions if region.keep]:
        sample = sample & _filled(kept, sample.shape).view(bool)
    if left_out := [region.points for region in regions if not region.keep]:
        sample = sample & ~_filled(left_out, sample.shape).view(bool)
    if face:  # with the pixels that its edges cut, each of which the square-on picture may draw on
        sample = sample & cv2.dilate(_filled([face.corners], sample.shape), np.ones((3, 3))).view(bool)
    return sample


def _filled(polygons: Sequence[Sequence[Point]], shape: tuple[int, ...]) -> np.ndarray:
    filled = np.zeros(shape, np.uint8)
    for points in polygons:  # one at a time, or an overlap would count as a hole
        fixed = np.rint((np.array(points) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(filled, [fixed], 1, shift=_FRACTION_BITS)
    return filled
