"""A model's folder and its card."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cementseg.files import write_whole
from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import InputError
from cementseg.segment.normalise import CONVENTION

FORMAT = 3
WEIGHTS = "model.onnx"
CARD = "card.json"


@dataclass(frozen=True)
class Widths:
    """The network's channels, under their names in the card. The encoder's default to a whole ResNet-50."""

    stem_channels: int = 64
    bottleneck_channels: tuple[int, ...] = (64, 128, 256, 512)  # inside the blocks of each stage
    stage_channels: tuple[int, ...] = (256, 512, 1024, 2048)  # between them
    decoder_channels: tuple[int, ...] = (96, 64, 48, 32)


def widths_of(card: dict[str, Any]) -> Widths:
    """Before format 3 the encoder was whole, and cards did not give its widths."""
    whole = Widths()
    return Widths(
        card.get("stem_channels", whole.stem_channels),
        tuple(card.get("bottleneck_channels", whole.bottleneck_channels)),
        tuple(card.get("stage_channels", whole.stage_channels)),
        tuple(card["decoder_channels"]),
    )


def write_model(folder: Path, weights: bytes, card: dict[str, Any]) -> None:
    """The card comes last, so a folder that has one is whole."""
    write_whole(folder / WEIGHTS, weights, durable=True)
    write_whole(folder / CARD, json.dumps(card, indent=2, ensure_ascii=False).encode() + b"\n", durable=True)


def read_card(folder: Path = DEFAULT_MODEL) -> dict[str, Any]:
    """The checked contents of a model folder's card."""
    for name in (CARD, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} is not a model folder: it has no {name}. `cementseg train` writes one."
            )
    try:
        card = json.loads((folder / CARD).read_bytes())
        newer = card["format"] > FORMAT or card["input"] != CONVENTION
        usable = newer or (
            0 < card["threshold"] < 1 and isinstance(card["name"], str) and _can_be_built(widths_of(card))
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{folder / CARD} is not a model card ({error!r}).") from error
    if newer:
        raise InputError(f"{folder} was made by a newer cementseg. Upgrade to use it.")
    if not usable:
        raise InputError(
            f"{folder / CARD} needs a name, the widths of its layers and a threshold between 0 and 1."
        )
    return card


def _can_be_built(widths: Widths) -> bool:
    inner, outer, decoder = widths.bottleneck_channels, widths.stage_channels, widths.decoder_channels
    return (
        len(inner) == len(outer) == 4
        and len(decoder) in (4, 5)
        and all(type(n) is int and 0 < n <= 2048 for n in (widths.stem_channels, *inner, *outer, *decoder))
    )
