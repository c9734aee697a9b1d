"""The card of a newly trained model."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from cementseg.segment.card import FORMAT, widths_of
from cementseg.segment.normalise import CONVENTION
from cementseg.train.recipes import Recipe


def new_card(
    name: str, recipe: Recipe, seed: int, credits: Sequence[str], parent: dict[str, Any]
) -> dict[str, Any]:
    """All that is known before training. `parent` is the card of the model that it starts from, if any."""
    origin = f"trained by the {recipe.name} recipe"
    if parent:
        origin = f"{'pruned' if recipe.widths else 'adapted'} from {parent['name']}"
    simulated = ["Simulated images, drawn by cementseg's simulator."] if recipe.simulated_share else []
    data = [*parent.get("data", []), *(credits or ["The user's labelled images."]), *simulated]
    return {
        "format": FORMAT,
        "name": name,
        "description": f"an 8-bit U-Net with a ResNet-50 encoder, {origin}",
        "encoder": "resnet50",
        **asdict(recipe.widths or widths_of(parent)),
        "input": CONVENTION,
        "threshold": 0.5,
        "data": list(dict.fromkeys(data)),
        "recipe": {key: value for key, value in asdict(recipe).items() if key != "widths"},
        "seed": seed,
    }


def seen_by(card: dict[str, Any]) -> set[str]:
    """The fingerprints of the pictures that a model, or one that it came from, learnt from."""
    return set(str(card.get("fingerprints", "")).split())
