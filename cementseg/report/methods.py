"""The methods section, written from what was done in this study."""

from importlib import metadata
from typing import Any

import pandas as pd

from cementseg.compare.bands import describe, is_chosen
from cementseg.compare.measures import headline_measure
from cementseg.compare.sentences import level_name
from cementseg.compare.wording import count, listing, short
from cementseg.report.results import Results
from cementseg.report.terms import FACE_SOURCE, THIN_PX, USER_MASK

WHAT_COUNTS = (
    "A crack is an open fissure in the paste or surface, including those from sawing and drying. Pores, "
    "voids, fibres, their sockets and debonded rims, scratches, grain edges and fissures that stay inside "
    "one clinker grain are not cracks."
)
NOT_CHECKED = "The segmentation was not checked on these images, and the intervals do not include its error."
HOW_CHECKED = (
    "To check the masks, a person traced the cracks in {tiles} of {mixes}, blind to mix and mask. Tiles were "
    "drawn at random from the primary band, by crack area and by sample area, and weighted by their chances. "
    "The bias is that of the crack area fraction as reported, hand corrections included. Its 95% "
    "interval is a Bayesian bootstrap of the ratio estimator, which allows for a missed and a false crack "
    "that no tile showed. The reported areas and their intervals are not adjusted for it."
)
FIELDS = {
    "unknown": "How the fields were chosen was not stated.",
    "grid": "Fields were chosen on a grid.",
    "random": "Fields were chosen at random.",
    "aimed": "Fields were aimed at cracks, so area fraction and length density were not tested.",
}


def simulated_notice(images: pd.DataFrame) -> str:
    """A warning if any image comes from the simulator, else empty."""
    simulated = sum(file.rpartition("/")[2].startswith("simulated") for file in images.file.tolist())
    if not simulated:
        return ""
    share = "All images" if simulated == len(images) else f"{simulated:,} of the {len(images):,} images"
    return f"{share} in this study are simulated. What they show says nothing about any real mix."


def paragraphs(results: Results) -> list[str]:
    images = results.comparison.images
    if images.empty:
        return []
    parts = [
        _segmentation(images, results.models),
        _check(results),
        _measurement(images),
        _statistics(results),
    ]
    return [" ".join(filter(None, part)) for part in parts]


def _segmentation(images: pd.DataFrame, cards: dict[str, dict[str, Any]]) -> list[str]:
    used = images.model.value_counts(sort=False)
    return [
        f"Cracks were measured with cementseg {_version()}.",
        simulated_notice(images),
        *(_model(str(model), amount, cards.get(str(model), {})) for model, amount in used.items()),
        WHAT_COUNTS if set(used.index) != {USER_MASK} else "",
        _corrections(images),
        _sensitivity(images),
    ]


def _corrections(images: pd.DataFrame) -> str:
    """By mix, since correcting one mix more than another can make a difference between them."""
    corrected = images.corrected.astype(bool)
    if not corrected.any():
        return "No image was corrected by hand."
    by_mix = corrected.groupby(images.mix, sort=False).agg(["sum", "size"])
    each = listing(f"{some:,} of {whole:,} in {mix}" for mix, some, whole in by_mix.itertuples())
    return (
        f"A person corrected the mask, threshold or region of {corrected.sum():,} of "
        f"{count(len(images), 'image')} by hand{f' ({each})' * (len(by_mix) > 1)}."
    )


def _check(results: Results) -> list[str]:
    checked = results.comparison.check.checked
    if checked.empty:
        return [NOT_CHECKED]
    names = listing(map(level_name, checked.itertuples()))
    return [HOW_CHECKED.format(tiles=count(checked.tiles.sum(), "tile"), mixes=names)]


def _version() -> str:
    try:
        return metadata.version("cementseg")
    except metadata.PackageNotFoundError:
        return "(run from its source folder)"


def _model(model: str, amount: int, card: dict[str, Any]) -> str:
    if model == USER_MASK:
        return (
            f"For {count(amount, 'image')} the masks were supplied by the user and measured as given: "
            "what counts as a crack there is the choice of whoever drew them."
        )
    description = f" ({card['description'].rstrip('.')})" if card.get("description") else ""
    threshold = f", at a probability threshold of {card['threshold']:g}" if "threshold" in card else ""
    return f"The model {model}{description} segmented {count(amount, 'image')}{threshold}."


def _sensitivity(images: pd.DataFrame) -> str:
    """The median image, since totals would be ruled by the lowest magnification."""
    ends = images[["crack_area_um2_low", "crack_area_um2_high"]].astype(float)
    ratios = ends.div(images.crack_area_um2.where(images.crack_area_um2 > 0), axis="index").dropna()
    if ratios.empty:
        return ""
    low, high = 100 * ratios.median()
    return (
        f"A stricter and a looser threshold give {low:.0f}% and {high:.0f}% of an image's crack area "
        "(medians); this is a sensitivity, not an error bar."
    )


def _measurement(images: pd.DataFrame) -> list[str]:
    scaled = images.dropna(subset="pixel_size_um")
    sources = [f"{source} ({count(n, 'image')})" for source, n in scaled.scale_source.value_counts().items()]
    coarsest = scaled[["pixel_size_x_um", "pixel_size_y_um"]].max(axis="columns")
    finest = [
        f"{short(THIN_PX * size, 2)} µm at {describe(*group)}"
        for group, size in coarsest.groupby([scaled.modality, scaled.pixel_size_band], sort=False)
        .max()
        .items()
    ]
    return [
        "Crack area is the number of crack pixels times the area of a pixel, counted on the mask at the "
        "image's own size. Data bars, captions and masked-out regions count neither as crack nor as analysed "
        "area. Length and width are measured along the cracks' centre lines.",
        f"Pixel sizes came from: {listing(sources)}." if sources else "No image has a scale.",
        "A cube's face was corrected for perspective and scaled by its corners and edge length."
        * bool((scaled.scale_source == FACE_SOURCE).any()),
        f"The finest crack shown is about {THIN_PX} pixels wide.",
        f"That is {listing(finest)}." if finest else "",
    ]


def _statistics(results: Results) -> list[str]:
    comparisons = results.comparison.comparisons
    said = [
        FIELDS[results.design.fields],
        "The specimen is the unit: its value is its crack area over its analysed area, and likewise for "
        "length. Images are pooled only within one condition, modality and band of pixel size, "
        "which spans 2 times at most.",
    ]
    if comparisons.p_value.isna().all():
        return [*said, "No statistical test was made."]
    chosen = any(
        is_chosen(band, results.design.primary_band) for band in comparisons.pixel_size_band.unique()
    )
    choice = "chosen by the user" if chosen else "the one with most specimens and images"
    return [
        *said,
        "A mix's value is the mean of its specimens, with their standard deviation and a 95% t interval. "
        "Mixes were compared by Welch's ANOVA and, in pairs, by the Games-Howell test at the 5% level; "
        "percentages have Fieller intervals at the same critical value.",
        f"The headline measure is {headline_measure(results.design).name}; the others stand beside it and "
        f"are not corrected for. Verdicts come from the primary band alone, {choice}.",
        "Where several conditions or mixes were each tested, p was multiplied by their number (Bonferroni) "
        "for the verdict." * bool((comparisons.p_adjusted > comparisons.p_value).any()),
    ]
