"""Training a network on the labelled frames, and running it on the others."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from cementseg.growth.crops import Crops
from cementseg.growth.frames import Frames
from cementseg.growth.network import ResidualUNet
from cementseg.growth.recipes import Recipe
from cementseg.growth.scene import Scene
from cementseg.micrograph import BoolImage, FloatImage, InputError
from cementseg.train.checkpoints import Progress
from cementseg.train.loop import fit, logits_of
from cementseg.train.losses import entropy_loss
from cementseg.train.scores import scores, tally

_TILE_FEATURES = 10_000_000  # values in the widest layer at once
_OVERLAP = 32


def new_network(recipe: Recipe, seed: int, weights: bytes | None = None) -> ResidualUNet:
    torch.manual_seed(seed)
    network = ResidualUNet(recipe).to(memory_format=torch.channels_last).eval()
    if weights:
        try:
            network.load_state_dict(load(weights))
        except (RuntimeError, SafetensorError) as error:
            raise InputError(
                "The pretrained network is damaged or has another shape. Give the recipe, inputs, filters, "
                "pooling steps and layers that it was made with."
            ) from error
    return network


def weights_of(network: ResidualUNet) -> bytes:
    return save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})


def examples(
    frames: Frames, scene: Scene, labels: Mapping[int, BoolImage], uncracked_given: bool
) -> list[FloatImage]:
    """(rows, columns, 4) of frame, background, target and weight: the labelled frames, then the uncracked.

    A first frame that stands in for the uncracked one may hold cracks already. So it is not called
    crack-free where the earliest label has any.
    """
    made = [
        np.dstack([*scene.pair(frames[index], index), labels[index], scene.sample])
        for index in sorted(labels)
    ]
    known = scene.sample
    if not uncracked_given:
        first = min(labels)
        cracks = cv2.warpAffine(labels[first].view(np.uint8), scene.between(first, 0)[:2], known.shape[::-1])
        known = known & (cv2.dilate(cracks, np.ones((5, 5), np.uint8)) == 0)
    return [*made, np.dstack([*scene.pair(scene.uncracked, 0), np.zeros_like(known), known])]


def split(examples: Sequence[FloatImage], recipe: Recipe) -> tuple[list[FloatImage], list[FloatImage]]:
    """Examples to train and to validate on. Both get the uncracked frame."""
    *between, final, uncracked = examples
    if recipe.split == "combval":
        return list(examples), list(examples)
    if not between:
        raise InputError(
            f"The split {recipe.split} needs two labelled frames. Label another, or use combval."
        )
    last, others = [final, uncracked], [*between, uncracked]
    return (last, others) if recipe.split == "intval" else (others, last)


def learn(
    network: ResidualUNet,
    examples: Sequence[FloatImage],
    seed: int,
    seconds: float | None,
    report: Callable[[Progress, float], None],
    checkpoint: Path | None = None,
    old_cracks: bool = False,
) -> Progress:
    """Train in place. Only a recipe that stops early looks at its validation frames on the way."""
    recipe = network.recipe
    training, validation = split(examples, recipe)
    return fit(
        network,
        Crops(training, recipe, seed, old_cracks),
        entropy_loss,
        recipe,
        seconds,
        lambda: 1 - agreement(network, validation)[0] if recipe.patience else None,
        report,
        checkpoint,
    )


def agreement(network: ResidualUNet, examples: Sequence[FloatImage]) -> tuple[float, float]:
    """AUC-PR and the error of area of the network alone, pooled; 1 and 0 where the examples hold no crack."""
    tallies = []
    for example in examples:
        layers = np.moveaxis(example, 2, 0)
        levels = (255 / (1 + np.exp(-crack_logits(network, layers[:2])))).round().astype(np.uint8)
        tallies.append(tally(levels, levels > 127, layers[2] > 0, layers[3] > 0))
    pooled = scores(sum(tallies[1:], tallies[0]))
    return pooled["auc_pr"] or 1, pooled["area_bias"] or 0


def crack_logits(network: ResidualUNet, pair: FloatImage) -> FloatImage:
    """Logits within ±12 for a (2, rows, columns) frame and background. Large frames go in tiles."""
    recipe, shape = network.recipe, pair.shape[1:]
    side = recipe.rounded(int((_TILE_FEATURES / recipe.filters) ** 0.5 * recipe.block))
    logits = np.empty(shape, np.float32)
    for top in range(0, shape[0], side):
        for left in range(0, shape[1], side):
            y, x = max(top - _OVERLAP, 0), max(left - _OVERLAP, 0)
            tile = torch.from_numpy(pair[None, :, y : top + side + _OVERLAP, x : left + side + _OVERLAP])
            rows, columns = tile.shape[2:]
            padding = (0, recipe.rounded(columns) - columns, 0, recipe.rounded(rows) - rows)
            with torch.inference_mode():
                found = logits_of(network, torch.nn.functional.pad(tile, padding))[0, 0, :rows, :columns]
            logits[top : top + side, left : left + side] = found[top - y :, left - x :][:side, :side].cpu()
    return np.clip(logits, -12, 12, out=logits)
