"""The layers of an image's mask: what was found, a person's strokes over that, and the sample around both."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cementseg.bands import Image, Rows, as_grey
from cementseg.micrograph import BoolImage, GreyImage, sample_rows
from cementseg.read.image import read_grey
from cementseg.read.masks import read_mask_rows
from cementseg.segment.threshold import cracks_above
from cementseg.study.outlines import outlined
from cementseg.study.records import Entry, Result
from cementseg.study.store import Store

UNTOUCHED, NO_CRACK, CRACK = 0, 128, 255  # the values of stored strokes
MARGIN_PX = 8


@dataclass(frozen=True, eq=False)
class Layers:
    """All on the image's own pixels. `found` is a probability map, or a user's mask as 0 and 255."""

    found: GreyImage
    threshold: float
    strokes: GreyImage | None
    sample: BoolImage

    @classmethod
    def of(cls, store: Store, entry: Entry, result: Result) -> "Layers":
        """The stored layers."""
        found = (
            user_mask(store, entry, result)
            if entry.inputs.user_mask
            else decoded(store.get(result.probability))
        )
        return next(cls.in_strips(store, entry, result, [np.asarray(found)]))

    @classmethod
    def in_strips(
        cls, store: Store, entry: Entry, result: Result, found: Iterable[GreyImage]
    ) -> Iterator["Layers"]:
        """The layers of each strip of what was `found`, from top to bottom."""
        strokes = decoded(store.get(entry.strokes)) if entry.strokes else None
        threshold = entry.review.threshold_for(result.model) or result.threshold
        sample, rows = sample_in_rows(entry, result), slice(0, 0)
        for strip in found:
            rows = slice(rows.stop, rows.stop + len(strip))
            yield cls(strip, threshold, None if strokes is None else strokes[rows], sample[rows])

    def mask(self, shift: float = 0) -> BoolImage:
        """The cracks that count, with the threshold moved by `shift`."""
        mask = cracks_above(self.found, self.threshold + shift)
        if self.strokes is not None:
            np.copyto(mask, self.strokes == CRACK, where=self.strokes != UNTOUCHED)
        mask &= self.sample
        return mask

    def redrawn(self, mask: BoolImage) -> "Layers":
        """With the strokes that make `mask` of the sample.

        They also settle a margin around what was changed. Without it, another model would leave a rim
        around each erased crack that it finds a little wider.
        """
        before = np.full(mask.shape, UNTOUCHED, np.uint8) if self.strokes is None else self.strokes
        near = _widened((mask != self.mask()) & self.sample) & self.sample
        settled = _widened((mask != cracks_above(self.found, self.threshold)) & self.sample)
        strokes = before.copy()
        strokes[near] = np.where(settled[near], np.where(mask[near], CRACK, NO_CRACK), UNTOUCHED)
        return replace(self, strokes=strokes if strokes.any() else None)


def sample_of(entry: Entry, result: Result) -> BoolImage:
    """False on data bars and captions, and wherever a person's outlines leave the image out."""
    return np.asarray(sample_in_rows(entry, result))


def sample_in_rows(entry: Entry, result: Result) -> Image:
    """`sample_of`, made on demand unless there are outlines, which a mosaic cannot have."""
    sample, review = sample_rows((result.height_px, result.width_px), result.excluded_boxes), entry.review
    return outlined(sample[:], review.regions, review.face) if review.regions or review.face else sample


def shown(entry: Entry, image: Image) -> Image:
    """An image or mask as it is measured: square on, if the entry has a cube's face."""
    return entry.review.face.square_on(np.asarray(image)) if entry.review.face else image


def stored_grey(store: Store, record: tuple[Entry, Result]) -> GreyImage:
    """The picture as it was analysed. Its captions are known, and are not read again."""
    return read_grey(store.file(record[0].inputs.original), record[1].excluded_boxes)


def user_mask(store: Store, entry: Entry, result: Result) -> Rows:
    """As 0 and 255."""
    return as_grey(read_mask_rows(store.get(entry.inputs.user_mask), (result.height_px, result.width_px)))


def decoded(data: bytes, flags: int = cv2.IMREAD_GRAYSCALE) -> GreyImage:
    """A picture that the study itself encoded."""
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), flags), np.uint8)


def _widened(mask: BoolImage) -> BoolImage:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * MARGIN_PX + 1,) * 2, np.uint8)).view(bool)
