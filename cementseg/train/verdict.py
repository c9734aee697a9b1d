"""Whether an adapted model is better than the one that it came from, on images that it did not learn from."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from cementseg.segment.model import Model
from cementseg.train.evaluation import evaluate
from cementseg.train.examples import Example
from cementseg.train.scores import Scores

_MOST_PIXELS = 50e6  # the check is part of the run's minutes
_LEAST_GAIN = 0.005  # of Dice
_AREA_SLACK = 0.05  # the area error of a few images is noisy
_AREA_GAIN, _DICE_SLACK = 0.15, 0.03


def checked_images(held_out: Sequence[Example]) -> list[Example]:
    """As many of the images as can be scored in some seconds, those with cracks first."""
    ordered = sorted(held_out, key=lambda example: not len(example.crack_pixels))
    before = accumulate((example.grey.size for example in ordered), initial=0)
    return [example for example, pixels in zip(ordered, before, strict=False) if pixels < _MOST_PIXELS]


def held_out_scores(model: Model, examples: Sequence[Example]) -> Scores:
    pooled = evaluate(model, examples).pooled
    return {name: pooled[name] for name in ("dice", "area_bias", "mean_area_error", "predicted_area_px")}


def verdict(before: Scores, after: Scores, examples: Sequence[Example]) -> dict[str, Any]:
    """The card's `check`. Better is a gain in Dice or in area at little cost to the other.

    Where there is no crack, it is less marked.
    """
    dice, error, marked = (
        (before[name] or 0, after[name] or 0) for name in ("dice", "mean_area_error", "predicted_area_px")
    )
    if after["mean_area_error"] is None:
        better = marked[1] < marked[0]
        change = f"which hold no crack, the marked pixels went from {marked[0]} to {marked[1]}"
    else:
        overlap, area = dice[1] - dice[0], error[0] - error[1]
        better = (overlap >= _LEAST_GAIN and area >= -_AREA_SLACK) or (
            area >= _AREA_GAIN and overlap >= -_DICE_SLACK
        )
        change = (
            f"Dice went from {dice[0]:.2f} to {dice[1]:.2f}, "
            f"and the mean error in area from {error[0]:.0%} to {error[1]:.0%}"
        )
    summary = (
        f"On the images held out ({len(examples)}), {change}. "
        f"The new model is {'better' if better else 'not better'} than the one that it started from."
    )
    files = [example.file for example in examples]
    return {"better": better, "summary": summary, "before": before, "after": after, "images": files}
