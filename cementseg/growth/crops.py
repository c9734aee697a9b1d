"""Augmented crops of the labelled frames."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from cementseg.growth.recipes import Recipe
from cementseg.micrograph import FloatImage

_OLD_SHARE = 0.25
_JITTER = 0.15  # of brightness and contrast
_FULL_RANGE = 6  # from black to white, in the background's spreads
_SPOTS = 20_000


class Crops:
    """Batches for `loop.fit`, from (rows, columns, 4) examples: frame, background, target and weight.

    If the background may hold `old_cracks`, some crops are their own background. That teaches the network
    to know a crack by its looks as well.
    """

    def __init__(self, examples: Sequence[FloatImage], recipe: Recipe, seed: int, old_cracks: bool = False):
        self._examples, self._recipe, self._seed = examples, recipe, seed
        self._old_share = _OLD_SHARE * old_cracks
        self._shape = [recipe.rounded(min(recipe.side, side)) for side in examples[0].shape[:2]]
        self._cracks = [_crack_spots(example[..., 2], seed) for example in examples]
        chances = np.array([0.4 if recipe.varied and not len(cracks) else 1 for cracks in self._cracks])
        self._chances = chances / chances.sum()

    def __getitem__(self, step: int) -> FloatImage:
        rng = np.random.default_rng([self._seed, step])
        return np.stack([self._augmented(rng) for _ in range(self._recipe.crops)])

    def _augmented(self, rng: Generator) -> FloatImage:
        crop = self._crop(rng)
        if self._recipe.varied:
            if rng.random() < self._old_share:
                crop[1] = crop[0]
            crop[0] += rng.uniform(0, 0.15) * rng.standard_normal(self._shape, np.float32)
            crop[0] += cv2.resize(0.08 * rng.standard_normal((2, 2), np.float32), self._shape[::-1])
        crop[:2] *= 1 + rng.uniform(-_JITTER, _JITTER)
        crop[:2] += _FULL_RANGE * rng.uniform(-_JITTER, _JITTER)
        return crop

    def _crop(self, rng: Generator) -> FloatImage:
        """(4, rows, columns), flipped and turned. What lies beyond the frame has no weight."""
        chosen = rng.choice(len(self._examples), p=self._chances)
        example, cracks = self._examples[chosen], self._cracks[chosen]
        size, whole = np.array(self._shape[::-1]), np.array(example.shape[1::-1])
        centre = whole / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(whole - size, 0)
        angle, zoom = rng.uniform(0, 360), 1.0
        if self._recipe.varied:
            centre = rng.uniform(0, whole)
            if len(cracks) and rng.random() < 0.7:
                centre = (
                    np.array(divmod(rng.choice(cracks), whole[0])[::-1]) + rng.uniform(-0.4, 0.4, 2) * size
                )
            centre = np.clip(centre, size * 0.35, np.maximum(whole - size * 0.35, size * 0.35))
            if rng.random() < 0.5:  # as sharp as the frames that the network will be given
                angle = 90 * int(rng.integers(4))
            else:
                zoom = rng.uniform(0.85, 1.2)
        turn = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * [rng.choice([-1, 1]), 1]
        move = np.column_stack([turn, size // 2 - turn @ centre.round()])
        return np.array(
            cv2.warpAffine(example, move, size.tolist()).transpose(2, 0, 1), np.float32, order="C"
        )


def _crack_spots(target: FloatImage, seed: int) -> np.ndarray:
    """Flat indices of crack pixels to place crops on, with thin cracks and tips far more often than others.

    Early frames hold nothing else, but labels hold few. Seen by their area alone, they come out too wide.
    """
    if not len(at := np.flatnonzero(target)):
        return at
    around = cv2.dilate(cv2.GaussianBlur(target, (0, 0), 3), np.ones((5, 5), np.uint8)).take(at).astype(float)
    chances = around.clip(np.quantile(around, 0.01)) ** -4  # `around` rises with the crack's width
    return np.random.default_rng(seed).choice(at, _SPOTS, p=chances / chances.sum())
