"""The stretches of one training run, with their checkpoints and their one loss curve."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from torch import nn

from cementseg.micrograph import FloatImage
from cementseg.train.batches import Batches
from cementseg.train.checkpoints import Progress
from cementseg.train.curves import write_curves
from cementseg.train.examples import Example
from cementseg.train.loop import fit, mean_loss
from cementseg.train.losses import LOSSES
from cementseg.train.recipes import Recipe


class Lessons:
    """Trains `network`, and keeps its state in `folder`, for a run of the same `settings` and data."""

    def __init__(
        self,
        network: nn.Module,
        folder: Path,
        settings: object,
        data: Sequence[Example],
        say: Callable[[str], None],
    ):
        digest = hashlib.sha256(repr(settings).encode())
        for example in data:
            for layer in (example.grey, example.target, example.known):
                digest.update(layer.tobytes())
        self.curve: list[dict[str, float | None]] = []
        self._network, self._folder, self._key, self._say = network, folder, digest.hexdigest()[:12], say
        self._done = 0.0

    def give(
        self,
        batches: Batches,
        checks: Sequence[FloatImage],
        recipe: Recipe,
        seconds: float | None,
        share: float = 1,
        at_most: float | None = None,
    ) -> None:
        """Train for a `share` of the run's `seconds`, or else of its steps, and `at_most` so many seconds."""
        checkpoint = self._folder / f"checkpoint-{self._key}-{100 * self._done:.0f}.safetensors"
        if checkpoint.exists():
            self._say("Going on from the checkpoint.")
        loss = LOSSES[recipe.loss]
        steps = recipe.steps or recipe.epochs * math.ceil(batches.epoch_size / recipe.batches[0][0])

        def report(progress: Progress, done: float) -> None:
            write_curves(curve := self._with(progress), self._folder)
            self._say(
                f"{self._done + share * done:4.0%}  step {curve[-1]['step']}  loss {curve[-1]['loss']:.3f}"
            )

        progress = fit(
            self._network,
            batches,
            loss,
            replace(recipe, steps=round(share * steps)),
            None if seconds is None else min(share * seconds, at_most or math.inf),
            lambda: mean_loss(self._network, checks, loss),
            report,
            checkpoint,
        )
        self.curve, self._done = self._with(progress), self._done + share

    def forget(self) -> None:
        """Delete the checkpoints, once the model is written."""
        for checkpoint in self._folder.glob("checkpoint-*.safetensors"):
            checkpoint.unlink()

    def _with(self, progress: Progress) -> list[dict[str, float | None]]:
        last = self.curve[-1] if self.curve else {}
        return self.curve + [
            point | {name: (point[name] or 0) + (last.get(name) or 0) for name in ("step", "minutes")}
            for point in progress.curve
        ]
