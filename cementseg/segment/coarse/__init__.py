"""One pass at full resolution, and coarser ones for cracks too wide for the network to see across."""

import cv2
import numpy as np

from cementseg.micrograph import BoolImage, FloatImage
from cementseg.segment.coarse.regions import (
    POSSIBLE,
    darkness,
    has_two_faces,
    is_deep,
    is_socket,
    may_hold_wide_crack,
    missed_cracks,
    resized,
    surroundings,
)
from cementseg.segment.runtime import Network
from cementseg.segment.tiling import run_tiled

COARSE_FACTORS = (3, 8, 20)
_LEAST_SIDE = 18
_CONTEXT = 160  # the side of the smallest crop that the network learnt from
_WIDE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # what a coarse pass speaks for
_BOOST = 1.5  # logits; fills the doubtful patches of a region that is accepted as a whole
_SOCKET_SHARE, _SOCKET_PX = 0.3, 200  # a narrow crack may run straight too
_DOUBT = -0.4  # logit of a refused region: not counted, but within the sensitivity that flags an image
_LEAST_CONTRAST = 0.04  # in the units of the input
_SEED = 2.5  # logit; a probability of 0.92


def crack_logits(network: Network, image: FloatImage) -> FloatImage:
    """Crack logits for a normalised image, at its own size."""
    logits = run_tiled(network, image)
    for factor in COARSE_FACTORS:
        if min(image.shape) < _LEAST_SIDE * factor:
            break
        small = _view(image, factor)
        first, promising = factor == COARSE_FACTORS[0], may_hold_wide_crack(small)
        if not first and not promising:
            continue
        finer = resized(logits, small.shape, cv2.INTER_AREA)
        may_be_pores = first and (_wide_part(finer) > 0).any()
        if not may_be_pores and not promising:
            continue
        coarse = _mirrored(network, small)
        if may_be_pores:
            logits = _without_sockets(_without_pores(logits, finer, coarse), finer, image)
        wide = _wide_part(coarse)
        cracks: list[BoolImage] = []
        refused: list[BoolImage] = []
        for region in missed_cracks(wide, finer > 0):
            if is_deep(region, small):
                (cracks if has_two_faces(region) and not is_socket(region, image) else refused).append(region)
        for regions, most in ((cracks, np.inf), (refused, _DOUBT)):
            if regions:
                logits = np.maximum(logits, np.minimum(_outlined(regions, wide, image, factor), most))
    return _without_doubtful_pieces(_without_surroundings(logits, image))


def _view(image: FloatImage, factor: int) -> FloatImage:
    small = resized(image, tuple(max(round(side / factor), 1) for side in image.shape), cv2.INTER_AREA)
    small -= np.percentile(small, 70)  # the median may lie in the crack
    return small


def _without_surroundings(logits: FloatImage, image: FloatImage) -> FloatImage:
    """Takes back pieces of the ground along a specimen's edge, which look like a crack's floor and face.

    That ground may be a darker phase or a shadow, so a piece that is darker still stays a crack.
    """
    if not (ground := surroundings(_view(image, COARSE_FACTORS[1]))).any():
        return logits
    inside = resized(ground.astype(np.float32), image.shape) > 0.5
    marked = inside & (logits > 0)
    if not 0 < np.count_nonzero(marked) < np.count_nonzero(inside) / 2:  # else it is itself a wide crack
        return logits
    pieces = cv2.connectedComponents(marked.view(np.uint8))[1][marked].astype(np.intp)
    above_crack = np.bincount(pieces, image[marked] - np.median(image[inside][::7]) + _LEAST_CONTRAST)
    logits[marked] = np.where(above_crack[pieces] > 0, _DOUBT, logits[marked])
    return logits


def _outlined(regions: list[BoolImage], wide: FloatImage, image: FloatImage, factor: int) -> FloatImage:
    """Coarse regions at full size. Darkness draws the edges; pale debris in a sure core stays crack."""
    accepted = np.where(np.any(regions, axis=0), wide + _BOOST, np.minimum(wide, 2 * POSSIBLE))
    whole, core = (resized(part, image.shape) for part in (accepted, cv2.erode(accepted, _WIDE) - _BOOST))
    return np.maximum(core, np.minimum(whole, darkness(image, whole > 0, factor)))


def _without_doubtful_pieces(logits: FloatImage) -> FloatImage:
    """Hysteresis: a piece that is nowhere sure goes just below one half, where a lower threshold finds it."""
    above = logits > 0
    count, labels = cv2.connectedComponents(above.view(np.uint8))
    pieces, values = labels[above].astype(np.intp), logits[above]
    sure = np.bincount(pieces[values > _SEED], minlength=count) > 0
    logits[above] = np.where(sure[pieces], values, (values - _SEED) / 4 - 0.05)
    return logits


def _mirrored(network: Network, small: FloatImage) -> FloatImage:
    """Logits of a view that, if too small, is mirrored outwards so that a crack across it runs on."""
    top, left = (max(_CONTEXT - side, 0) // 2 for side in small.shape)
    logits = run_tiled(network, np.pad(small, ((top, top), (left, left)), "symmetric"))
    return logits[top : top + small.shape[0], left : left + small.shape[1]]


def _wide_part(logits: FloatImage) -> FloatImage:
    return np.minimum(cv2.dilate(cv2.morphologyEx(logits, cv2.MORPH_OPEN, _WIDE), np.ones((3, 3))), logits)


def _without_pores(logits: FloatImage, finer: FloatImage, coarse: FloatImage) -> FloatImage:
    """Takes back wide patches which, seen with more of their surroundings, are plainly no crack."""
    no_crack = coarse < POSSIBLE
    if not (pores := (_wide_part(finer) > 0) & no_crack).any():
        return logits
    with_rims = (cv2.dilate(pores.view(np.uint8), _WIDE) > 0) & no_crack
    return np.minimum(logits, resized(np.where(with_rims, coarse, logits.max()), logits.shape))


def _without_sockets(logits: FloatImage, finer: FloatImage, image: FloatImage) -> FloatImage:
    """Takes back long, wide and straight bands of the full-size pass."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx((finer > 0).view(np.uint8), cv2.MORPH_OPEN, _WIDE)
    )
    for label in np.flatnonzero(np.hypot(*boxes[:, 2:4].T) * COARSE_FACTORS[0] > _SOCKET_PX):
        if label and is_socket(region := labels == label, image, _SOCKET_SHARE, _SOCKET_PX):
            with_rim = cv2.dilate(region.view(np.uint8), np.ones((5, 5))).astype(np.float32)
            logits = np.where(resized(with_rim, logits.shape) > 0.5, np.minimum(logits, _DOUBT), logits)
    return logits
