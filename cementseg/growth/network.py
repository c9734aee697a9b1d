"""The residual U-Net of Riedel et al. 2024, with its widths and depth left open."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from cementseg.growth.recipes import Recipe

_GROUP = 16  # channels that are normalised together


class ResidualUNet(nn.Module):
    """(crops, 2, rows, columns) of frame and background to crack logits. Sides are multiples of `grain`."""

    def __init__(self, recipe: Recipe):
        super().__init__()
        self.recipe = recipe
        widths = [recipe.filters << level for level in range(recipe.pooling + 1)]
        inputs, block = len(recipe.inputs), recipe.block
        self.first = nn.Sequential(nn.GroupNorm(1, inputs) if recipe.norm == "group" else nn.Identity())
        self.down = nn.ModuleList(_stage(*sides, recipe) for sides in pairwise([inputs * block**2, *widths]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.merge = nn.ModuleList(_stage(2 * width, width, recipe) for width in widths[-2::-1])
        self.last = nn.Sequential(nn.Conv2d(widths[0], block**2, 1), nn.PixelShuffle(block))

    def forward(self, pairs: Tensor) -> Tensor:
        features = self.down[0](_blocks(self.first(self._inputs(pairs)), self.recipe.block))
        skips = []
        for stage in self.down[1:]:
            skips.append(features)
            features = stage(nn.functional.max_pool2d(features, 2))
        for up, merge in zip(self.up, self.merge, strict=True):
            features = merge(torch.cat([up(features), skips.pop()], 1))
        return self.last(features)

    def _inputs(self, pairs: Tensor) -> Tensor:
        frame, background = pairs.contiguous().split(1, dim=1)
        difference = frame - background
        if self.recipe.stretch_difference:
            difference = difference - difference.amin((2, 3), keepdim=True)
            greatest = difference.amax((2, 3), keepdim=True).clamp(1e-6)
            difference = 6 * difference / greatest - 3  # spread as the frame is
        layers = {"frame": frame, "difference": difference, "background": background}
        return torch.cat([layers[name] for name in self.recipe.inputs], 1)


def _blocks(layers: Tensor, block: int) -> Tensor:
    """What `pixel_unshuffle` gives, with the channels last, in one copy instead of three."""
    cut = layers.unflatten(3, (-1, block)).unflatten(2, (-1, block))
    return cut.permute(0, 2, 4, 1, 3, 5).flatten(3).contiguous().permute(0, 3, 1, 2)


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features).add_(features)


def _stage(inputs: int, width: int, recipe: Recipe) -> nn.Module:
    """A convolution block, then bottleneck residual blocks (He et al. 2016)."""

    def convolution(inputs: int, outputs: int, side: int) -> nn.Module:
        groups = math.gcd(outputs, max(outputs // _GROUP, 1))
        norm = nn.GroupNorm(groups, outputs) if recipe.norm == "group" else nn.BatchNorm2d(outputs)
        return nn.Sequential(nn.Conv2d(inputs, outputs, side, padding=side // 2), nn.ReLU(True), norm)

    def residual() -> nn.Module:
        neck = max(width // 4, _GROUP)
        if neck >= width:  # nothing to narrow down
            return _Residual(convolution(width, width, 3))
        return _Residual(convolution(width, neck, 1), convolution(neck, neck, 3), convolution(neck, width, 1))

    return nn.Sequential(convolution(inputs, width, 3), *(residual() for _ in range(recipe.layers)))
