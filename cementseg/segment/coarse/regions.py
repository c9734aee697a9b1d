"""Judging the wide regions of a coarse pass by their shape. One mistake here is a large area."""

from collections.abc import Iterator

import cv2
import numpy as np

from cementseg.micrograph import BoolImage, FloatImage

POSSIBLE = -2.0  # logit
_CONFIDENT = 0.5  # logit
_SLENDER = 3.25  # least length over greatest width
_LEAST_LENGTH = 16  # pixels of a coarse view
_COVERED = 0.85
_LEAST_DEPTH = 0.55  # below the surface, in the units of the input; shading stays under 0.35
_TWO_FACES = 0.6  # one face and the edge of the field give 0.5
_LEAST_GROUND = 10  # pixels of a coarse view, from the specimen to the edge of the field
_GROUND_SHARE = 0.15  # of that depth; narrower arms may be cracks
_LINE_WIDTH_PX = 4


def resized(image: FloatImage, shape: tuple[int, ...], method: int = cv2.INTER_LINEAR) -> FloatImage:
    return np.asarray(cv2.resize(image, shape[::-1], interpolation=method), np.float32)


def missed_cracks(wide: FloatImage, found: BoolImage) -> Iterator[BoolImage]:
    """The regions of `wide` logits that are confident, and slender or across the field.

    One that finer passes have mostly `found` is passed over, and so keeps their outline.
    """
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((wide > POSSIBLE).view(np.uint8))
    cracked, confident, covered = (
        np.bincount(labels[where], minlength=count)
        for where in (wide > 0, wide > _CONFIDENT, found & (wide > 0))
    )
    has_surface = boxes[:, cv2.CC_STAT_AREA] < 0.9 * wide.size
    for label in np.flatnonzero((confident > cracked / 2) & (covered < _COVERED * cracked) & has_surface):
        region = labels == label
        width = 2 * cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 3).max()
        if np.hypot(*boxes[label, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]) >= min(
            _SLENDER * width, *wide.shape
        ):
            yield region


def may_hold_wide_crack(view: FloatImage) -> bool:
    """A cheap first look, which spares a run of the network: is anything dark, wide and long at all?"""
    dark = cv2.morphologyEx(
        (cv2.blur(view, (3, 3)) < -0.7 * _LEAST_DEPTH).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
    )
    boxes = cv2.connectedComponentsWithStats(dark)[2][1:]
    return bool((np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= _LEAST_LENGTH).any())


def is_deep(region: BoolImage, image: FloatImage) -> bool:
    """Whether a region is far darker than the rest and than its own rim, as shading is not."""
    rim = (cv2.dilate(region.view(np.uint8), np.ones((7, 7))) > 0) & ~region
    floor = np.median(image[region])
    return bool(
        np.median(image[~region]) - floor > _LEAST_DEPTH
        and np.percentile(image[rim], 30) - floor > _LEAST_DEPTH / 2
    )


def has_two_faces(region: BoolImage) -> bool:
    """The ground beyond a specimen's edge has one: it is widest where the field cuts it off."""
    inside = region.view(np.uint8)
    cut, uncut = (cv2.distanceTransform(m, cv2.DIST_L2, 3).max() for m in (np.pad(inside, 1), inside))
    return bool(cut > _TWO_FACES * uncut)


def surroundings(view: FloatImage) -> BoolImage:
    """The dark ground beyond a specimen's edge, without the cracks that run into it."""
    ground, floor = np.zeros(view.shape, bool), float(np.percentile(view, 2))
    if floor > -_LEAST_DEPTH:
        return ground
    dark = cv2.morphologyEx((view < floor / 2).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    labels, depths = cv2.connectedComponents(dark)[1], cv2.distanceTransform(dark, cv2.DIST_L2, 3)
    for label in np.unique(labels[depths > _LEAST_GROUND]):
        if not has_two_faces(region := labels == label):
            radius = _GROUND_SHARE * depths[region].max()
            core = region & (depths > radius)
            ground |= cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 3) < radius + 2
    return ground


def is_socket(region: BoolImage, image: FloatImage, share: float = 0.22, least_px: float = 0) -> bool:
    """Whether a `share` of a coarse region's full-size outline, and `least_px`, lie on one straight line.

    A fibre's socket has up to half of its outline on one; a crack seldom a fifth.
    """
    near = resized(region.astype(np.float32), image.shape) > 0.5
    left, top, width, height = cv2.boundingRect(near.view(np.uint8))
    part = np.s_[max(top - 32, 0) : top + height + 32, max(left - 32, 0) : left + width + 32]
    near, square = near[part], np.ones((7, 7), np.uint8)
    if near.all():
        return False
    reach = 1 + len(image) // len(region) // 2  # the outline may lie a coarse pixel or so further out
    dark = (darkness(image[part], near, 3) > 0) & (
        cv2.dilate(near.view(np.uint8), square, iterations=reach) > 0
    )
    band = cv2.morphologyEx(
        cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_CLOSE, square), cv2.MORPH_OPEN, square
    )
    outline = band - cv2.erode(band, square[:3, :3])
    votes = int(max(share * np.count_nonzero(outline), least_px))
    lines = cv2.HoughLines(outline, _LINE_WIDTH_PX, np.pi / 360, votes + 1)
    return lines is not None and len(lines) > 0


def darkness(image: FloatImage, crack: BoolImage, smoothing_px: int) -> FloatImage:
    """Logits that trim a coarse outline to where the image is nearer the crack's floor than the surface."""
    smooth = np.asarray(cv2.blur(image, (smoothing_px | 1, smoothing_px | 1)), np.float32)
    surface, floor = (float(np.median(smooth[where][::7])) for where in (~crack, crack))
    return np.asarray(12 * ((surface - smooth) / max(surface - floor, 0.1) - 0.5), np.float32)
