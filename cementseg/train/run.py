"""From labelled images to a model folder."""

import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import GreyImage, InputError
from cementseg.segment.card import CARD, WEIGHTS, read_card, widths_of, write_model
from cementseg.segment.model import Model
from cementseg.segment.runtime import on_cpu
from cementseg.train.batches import Batches
from cementseg.train.cards import new_card, seen_by
from cementseg.train.examples import Example, split
from cementseg.train.export import area_change, export
from cementseg.train.imitation import Imitation, shortfall
from cementseg.train.lessons import Lessons
from cementseg.train.prune import pruned
from cementseg.train.recipes import RECIPES
from cementseg.train.starts import from_imagenet, from_model
from cementseg.train.tighten import tighten
from cementseg.train.verdict import checked_images, held_out_scores, verdict

_CLOSING_SECONDS = 12  # kept back from `minutes` for the export and the exit
_FIRST_SHARE = 0.7  # of an adaptation; the rest also learns from the images that were held out
_SECOND_RATE = 0.4
_TYPICAL_STEPS = range(48)  # their batches tell which channels to keep, and how much area was lost


@dataclass(frozen=True)
class Training:
    """The choices for one run. `start` is the model that `adapt` and `prune` begin from.

    `credits` name the data and their terms.
    """

    recipe: str = "adapt"
    minutes: float | None = None
    seed: int = 0
    start: Path = DEFAULT_MODEL
    credits: Sequence[str] = ()
    name: str | None = None

    def check(self, out: Path) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"There is no recipe '{self.recipe}'. Choose from {', '.join(RECIPES)}.")
        if self.minutes is not None and not 0 < self.minutes < float("inf"):
            raise InputError(f"The minutes must be above zero, not {self.minutes:g}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")
        if out.is_file() or ((out / WEIGHTS).exists() and (out / CARD).exists()):
            raise InputError(
                f"{out} already holds a model or is a file. Name a new folder, or delete it first."
            )


def train(
    examples: Sequence[Example],
    out: Path,
    choices: Training,
    textures: Sequence[GreyImage] = (),
    say: Callable[[str], None] = print,
    began: float | None = None,
) -> dict[str, Any]:
    """Train, write the model folder `out`, and return its card. The simulator draws on `textures`.

    A run that was cut short goes on from its checkpoint when called again with the same data and choices.
    Its minutes count from `began`, a reading of `time.monotonic`.
    """
    began = began or time.monotonic()
    choices.check(out)
    recipe, seed = RECIPES[choices.recipe], choices.seed
    if recipe.tighten:
        with ThreadPoolExecutor() as pool:
            examples = list(pool.map(_tightened, examples))
    parent = read_card(choices.start) if recipe.start == "model" else {}
    shares = (recipe.validation_share, recipe.test_share)
    learn, validation, test = split(examples, shares, seed, seen := seen_by(parent))
    say(f"Images to learn from: {len(learn)}. Held out: {len(validation) + len(test)}.")
    imitating = recipe.loss == "imitation"
    source = partial(Imitation, teacher=Model(choices.start).open()) if imitating else Batches
    batches, held_out = source(learn, recipe, seed, textures), source(validation, recipe, seed + 1, textures)
    checks = [held_out[step] for step in range(3)] if validation else []
    typical = [crop[0] for step in range(6) for crop in batches[step][:5]]

    torch.manual_seed(seed)
    card = new_card(choices.name or out.resolve().name, recipe, seed, choices.credits, parent)
    network = from_model(choices.start) if parent else from_imagenet(widths_of(card))
    if imitating:
        network = pruned(
            network, widths_of(parent), widths_of(card), map(batches.__getitem__, _TYPICAL_STEPS)
        )
    lessons = Lessons(network, out, (recipe, seed, parent, len(textures)), examples, say)

    def seconds(spare: float = 0) -> float | None:
        spent = time.monotonic() - began + _CLOSING_SECONDS + spare
        return None if choices.minutes is None else max(60 * choices.minutes - spent, 1)

    if parent and validation and not imitating:
        checked, started = checked_images(validation), time.monotonic()
        before = held_out_scores(Model(choices.start), checked)
        budget = seconds(spare=time.monotonic() - started + _CLOSING_SECONDS / 3)
        lessons.give(batches, checks, recipe, budget, _FIRST_SHARE)
        with tempfile.TemporaryDirectory() as scratch:
            write_model(Path(scratch), export(network, typical), card)
            card["check"] = verdict(before, held_out_scores(Model(scratch), checked), checked)
        say(card["check"]["summary"])
        say(f"Learning from all {len(examples)} images.")
        learn, validation, checks = list(examples), [], []
        slower = replace(
            recipe,
            encoder_rate=_SECOND_RATE * recipe.encoder_rate,
            decoder_rate=_SECOND_RATE * recipe.decoder_rate,
        )
        lessons.give(
            Batches(learn, recipe, seed + 2), [], slower, budget, 1 - _FIRST_SHARE, at_most=seconds()
        )
    else:
        lessons.give(batches, checks, recipe, seconds())

    weights = export(network, typical)
    if imitating:
        shift = shortfall(on_cpu(weights), map(batches.__getitem__, _TYPICAL_STEPS))
        network.get_parameter("segmentation_head.0.bias").data += shift
        weights = export(network, typical)
    card |= {
        "steps": lessons.curve[-1]["step"],
        "minutes": round(lessons.curve[-1]["minutes"] or 0, 1),
        "images": {"learnt_from": len(learn), "held_out": [example.file for example in validation + test]},
        "fingerprints": " ".join(sorted(seen | {example.fingerprint for example in learn})),
        "scores": {
            "validation_loss": lessons.curve[-1]["validation_loss"],
            "area_change_from_8_bits": area_change(
                network, weights, [crop[0] for batch in checks for crop in batch[:6]] or typical
            ),
        },
    }
    write_model(out, weights, card)
    lessons.forget()
    return card


def _tightened(example: Example) -> Example:
    target, trusted = tighten(example.grey, example.mask)
    return replace(example, target=np.rint(255 * target).astype(np.uint8), known=example.known & trusted)
