"""Batches whose target is a model's own output, for a narrower network to learn from."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from cementseg.micrograph import FloatImage, GreyImage
from cementseg.segment.normalise import INPUT_LIMIT, input_levels, to_input
from cementseg.segment.runtime import Network
from cementseg.train.batches import Batches
from cementseg.train.examples import Example
from cementseg.train.recipes import Recipe
from cementseg.train.simulate.noise import log_uniform

_TEXTURE_ALONE, _TEXTURE_ADDED = 0.12, 0.25  # chances


class Imitation(Batches):
    """Crops with the `teacher`'s logits as their target.

    The teacher sees each crop flipped and turned at random, so what is learnt is its mean over the eight
    views. No label is needed, so real `textures` are mixed in, also as negatives: the two networks should
    agree on surfaces unlike those that the teacher learnt from.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        recipe: Recipe,
        seed: int,
        textures: Sequence[GreyImage],
        teacher: Network,
    ):
        super().__init__(examples, recipe, seed, textures)
        self._teacher = teacher

    def __getitem__(self, step: int) -> FloatImage:
        batch, rng = super().__getitem__(step), default_rng([self._seed, 4, step])
        for image, target, weight in batch:
            if self._textures and (draw := rng.random()) < _TEXTURE_ALONE + _TEXTURE_ADDED:
                own, added = (0, 1) if draw < _TEXTURE_ALONE else (0.85, rng.uniform(0.15, 0.6))
                mixed = own * image + added * self._texture(rng, len(image))
                image[:] = np.clip(mixed, -INPUT_LIMIT, INPUT_LIMIT)
            turns, flip = int(rng.integers(4)), int(rng.choice([1, -1]))
            target[:] = np.rot90(self._teacher(np.rot90(image[::flip], turns)), -turns)[::flip]
            weight[:] = 1
        return batch

    def _texture(self, rng: Generator, side: int) -> FloatImage:
        grey = self._textures[int(rng.integers(len(self._textures)))]
        reach = min(round(side / log_uniform(rng, 0.3, 2)), *grey.shape)
        top, left = (rng.integers(length - reach + 1) for length in grey.shape)
        part = grey[top : top + reach, left : left + reach]
        sized = cv2.resize(
            part, (side, side), interpolation=cv2.INTER_AREA if reach > side else cv2.INTER_CUBIC
        )
        image = to_input(np.asarray(sized, np.uint8), input_levels(part))
        return np.rot90(image, int(rng.integers(4))) * float(rng.choice([1, 1, -1]))


def shortfall(network: Network, batches: Iterable[FloatImage]) -> float:
    """What to add to a network's logits so that it marks as many pixels as its teacher did in `batches`.

    A mean over views, and rounding to 8 bits, each take a little off the area.
    """
    pairs = [(network(image).ravel(), taught.ravel()) for batch in batches for image, taught, _ in batch]
    logits, taught = np.concatenate(pairs, axis=1)
    return -float(np.quantile(logits, np.mean(taught <= 0)))
