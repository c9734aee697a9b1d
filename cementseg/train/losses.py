"""Losses of logits against a target from 0 to 1, with weights. All are (crops, 1, rows, columns)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cementseg.segment.runtime import LOGIT_LIMIT

_DICE_SMOOTHING = 150  # pixels; lets a crack-free crop score well
_TEMPERATURE = 2  # the coarse passes and the hysteresis decide far from a logit of 0


def _overlap_and_total(logits: Tensor, target: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    probability = logits.sigmoid()
    overlap = (torch.minimum(probability, target) * weight).sum((1, 2, 3))
    return overlap, ((probability + target) * weight).sum((1, 2, 3))


def entropy_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, target, weight, reduction="sum") / weight.sum().clamp(1)


def dice_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """One minus the batch's Dice. It learns next to nothing from a crack-free crop."""
    overlap, total = _overlap_and_total(logits, target, weight)
    return 1 - (2 * overlap.sum() + 1) / (total.sum() + 1)


def crack_loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Log Dice of each crop, plus cross-entropy.

    Crop by crop, a hairline counts as much as a gaping crack. The logarithm keeps the pull on crops that
    are all wrong, such as pores taken for cracks.
    """
    overlap, total = _overlap_and_total(logits, target, weight)
    dice = (2 * overlap + _DICE_SMOOTHING) / (total + _DICE_SMOOTHING)
    return -0.6 * dice.log().mean() + 4 * entropy_loss(logits, target, weight)


def imitation_loss(logits: Tensor, taught: Tensor, weight: Tensor) -> Tensor:
    """Divergence from the `taught` logits, which end at their limit. A hairline's pixels count for more."""
    beyond = (taught.abs() > LOGIT_LIMIT - 0.1) & (logits / taught > 1)
    logits, taught = torch.where(beyond, taught, logits) / _TEMPERATURE, taught / _TEMPERATURE
    cross, own = (
        binary_cross_entropy_with_logits(part, taught.sigmoid(), reduction="none")
        for part in (logits, taught)
    )
    cracked = (taught > 0).float().mean((1, 2, 3), keepdim=True)
    return ((cross - own) * weight / (cracked + 0.01).sqrt()).mean() * 10


LOSSES = {"crack": crack_loss, "dice": dice_loss, "imitation": imitation_loss}
