"""Training recipes. They are data: one loop runs them all."""

from dataclasses import dataclass, replace
from typing import Literal

from cementseg.segment.card import Widths

LANES = 16  # steps this far apart share simulated scenes, so that as many processes can work apart


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How the loop moves the weights. A run lasts `steps` steps, unless it is given a time."""

    encoder_rate: float  # for the parameters whose names begin with "encoder"
    decoder_rate: float  # for all others
    steps: int = 0
    anneal: bool = False  # warm up, then fall to zero along a cosine
    weight_decay: float = 0
    clip: float = 0  # the gradient's largest norm
    settle: float = 1  # from this share of the run on, batch norm keeps its statistics
    check_every: int = 0  # steps between points of the curve; else there are about 40 in a run
    patience: int = 0  # slow down at points with no gain; after this many, stop and keep the best weights
    parallel: bool = False  # beside a GPU, make batches in several processes


@dataclass(frozen=True, kw_only=True)
class Recipe(Schedule):
    """What to train a crack model on, and how. `epochs` may stand in for `steps`."""

    name: str
    start: Literal["imagenet", "model"]
    batches: tuple[tuple[int, int], ...]  # (crops, side in pixels), taken in turn
    widths: Widths | None = None  # if not those of the model that it starts from
    epochs: int = 0
    loss: Literal["crack", "dice", "imitation"] = "crack"  # imitation: of the starting model, not the labels
    simulated_share: float = 0
    tighten: bool = False
    on_crack: float = 0  # chance that a crop is placed on a crack
    zoom: tuple[float, float] = (1, 1)
    turn: float = 0  # chance of a turn by any angle
    flip: float = 1  # chance of a flip or quarter turn
    upright: bool = False  # flips only, since a lab may count cracks by their direction
    noise: float = 0
    degrade: float = 0  # chance each of blur, JPEG and another gamma
    exposure: bool = False  # vary gain and offset, and blank out strips as data bars are
    fixed_set: int = 0  # learn from this many augmented images only, made once
    validation_share: float = 0.2
    test_share: float = 0


_PAPER = Recipe(  # Beskopylny et al. 2023, doi:10.3390/jcs7080327, which gives no crop size
    name="paper-1",
    start="imagenet",
    widths=Widths(decoder_channels=(96, 64, 48, 32, 16)),
    encoder_rate=1e-4,
    decoder_rate=1e-4,
    batches=((10, 192),),
    epochs=300,
    loss="dice",
    turn=0.75,
    flip=0.75,
    noise=0.7,
)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            name="adapt",
            start="model",
            encoder_rate=1e-4,
            decoder_rate=4e-4,
            anneal=True,
            batches=((6, 160),),
            steps=1000,
            clip=1,
            on_crack=0.6,
            upright=True,
            zoom=(0.8, 1.25),
            noise=0.2,
            degrade=0.1,
            exposure=True,
        ),
        Recipe(
            name="general",
            start="imagenet",
            widths=Widths(),
            encoder_rate=2e-4,
            decoder_rate=2e-3,
            anneal=True,
            batches=((12, 160), (8, 192), (12, 160), (8, 192), (4, 288)),
            steps=14_000,
            weight_decay=0.01,
            settle=0.8,
            parallel=True,
            simulated_share=0.72,
            tighten=True,
            on_crack=0.75,
            zoom=(0.6, 1.8),
            turn=0.15,
            noise=0.2,
            degrade=0.15,
            exposure=True,
            validation_share=0.02,
        ),
        Recipe(
            name="prune",
            start="model",
            widths=Widths(32, (48, 96, 128, 64), (128, 256, 256, 256), (32, 48, 32, 32)),
            loss="imitation",
            encoder_rate=1e-4,
            decoder_rate=2e-4,
            anneal=True,
            batches=((4, 256), (6, 192), (2, 352), (8, 160)),
            steps=10_000,
            clip=1,
            simulated_share=0.62,
            on_crack=0.6,
            zoom=(0.4, 1.8),
            turn=0.15,
            noise=0.2,
            degrade=0.15,
            exposure=True,
            validation_share=0.02,
        ),
        _PAPER,
        replace(_PAPER, name="paper-2", fixed_set=1000, test_share=0.1),
    )
}
