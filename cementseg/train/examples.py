"""Labelled images, and how they are split."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cementseg.micrograph import BoolImage, FloatImage, GreyImage
from cementseg.segment.normalise import input_levels

_FAIR_CRACK_PX = 200  # with fewer, an image's Dice is chance


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its label. `target` is 255 on cracks; only pixels in `known` are learnt from or scored.

    `group` names its specimen. `as_found` says that the label is a model's own mask, accepted unchanged.
    """

    file: str
    grey: GreyImage
    target: GreyImage
    known: BoolImage
    sample: BoolImage | None = None
    group: str = ""
    as_found: bool = False

    @property
    def mask(self) -> BoolImage:
        return (self.target > 127) & self.known

    @cached_property
    def fingerprint(self) -> str:
        """Tells the picture under any name, so that a card can say what its model has seen."""
        return hashlib.sha256(self.grey.tobytes()).hexdigest()[:12]

    @cached_property
    def levels(self) -> FloatImage:
        return input_levels(self.grey, self.sample)

    @cached_property
    def crack_pixels(self) -> NDArray[np.intp]:
        """Flat indices of some of the crack pixels."""
        return np.flatnonzero(self.mask)[::7].copy()

    @cached_property
    def known_pixels(self) -> NDArray[np.intp]:
        """Flat indices of some of the labelled pixels."""
        return np.flatnonzero(self.known)[::97].copy()


def split(
    examples: Sequence[Example], shares: Sequence[float], seed: int, seen: Collection[str] = ()
) -> list[list[Example]]:
    """The examples to learn from, then one held-out list for each share.

    Specimens are never divided, unless there is only one. Each share above zero gets at least one, as long
    as one is left to learn from. None with a picture whose fingerprint was `seen` before is held out.
    Those go first that can tell two models apart: with a fair amount of crack that a person drew.
    """
    by_specimen = len({example.group for example in examples}) > 1
    groups = [example.group if by_specimen else example.file for example in examples]
    spent = {group for group, e in zip(groups, examples, strict=True) if e.fingerprint in seen}
    fresh = sorted(set(groups) - spent)
    left = [fresh[index] for index in np.random.default_rng(seed).permutation(len(fresh))]
    telling = {
        group
        for group, e in zip(groups, examples, strict=True)
        if not e.as_found and np.count_nonzero(e.mask) >= _FAIR_CRACK_PX
    }
    left.sort(key=lambda group: group not in telling)
    held = []
    for share in shares:
        count = min(max(round(share * len(set(groups))), share > 0), len(left) - (not spent))
        held.append(set(left[:count]))
        left = left[count:]
    parts = (spent | set(left), *held)
    return [[e for group, e in zip(groups, examples, strict=True) if group in part] for part in parts]
