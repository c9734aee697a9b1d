"""What a reader must know before quoting the findings."""

from collections.abc import Iterator

import pandas as pd

from cementseg.compare.aggregate import GROUP, NO_MIX, usable_images
from cementseg.compare.bands import describe, is_chosen
from cementseg.compare.design import Design
from cementseg.compare.measures import headline_measure
from cementseg.compare.sentences import level_name
from cementseg.compare.wording import count, listing, short

FIELDS = {
    "unknown": "How the fields were chosen (on a grid, at random, or aimed at cracks) has not been stated, "
    "so these results speak of the imaged fields only.",
    "aimed": "The fields were aimed at cracks. They show how wide cracks are, not how cracked a mix is.",
}
NOTABLE_SIZE_RATIO = 1.1
NOTABLE_CORRECTED_SHARE = 0.25  # more of one mix's images than of another's


def cautions(images: pd.DataFrame, rows: pd.DataFrame, mixes: pd.DataFrame, design: Design) -> list[str]:
    """`images` is the whole image table and `rows` the part of it that counts."""
    named = mixes[mixes.mix != NO_MIX]
    said = [*_replication(named, design), *_imaging(named), *_choices(mixes, design), *_images(images, rows)]
    return list(dict.fromkeys(said))


def _replication(mixes: pd.DataFrame, design: Design) -> Iterator[str]:
    if mixes.mix.nunique() < 2:
        return
    primary = mixes[mixes.primary]
    single = primary[primary.specimens < 2]
    if len(single) == len(primary):
        yield (
            "With one specimen a mix, this describes these specimens and is no verdict on the mixes: "
            "two cubes of one mix differ too. A verdict needs at least two specimens a mix."
        )
    elif len(single):
        yield f"No verdict on {_names(single)}: a mix needs at least two specimens in the band compared."
    uncracked = primary[(primary.specimens > 1) & (primary[f"{headline_measure(design).column}_n"] < 2)]
    if len(uncracked):
        yield f"No verdict on crack width in {_names(uncracked)}: it needs two cracked, scaled specimens."
    if design.fields in FIELDS:
        yield FIELDS[design.fields]


def _names(levels: pd.DataFrame) -> str:
    return listing(map(level_name, levels.itertuples()))


def _imaging(mixes: pd.DataFrame) -> Iterator[str]:
    if mixes.mix.nunique() > 1 and (mixes.groupby("condition").mix.nunique() == 1).all():
        yield "No two mixes share a condition, so no mixes are compared."
    for _, levels in mixes[mixes.primary].groupby(GROUP, sort=False):
        first, sizes = levels.iloc[0], levels.mean_pixel_size_um
        group = describe(first.modality, first.pixel_size_band, first.condition)
        others = mixes[(mixes.condition == first.condition) & ~mixes.primary]
        if absent := others.mix[~others.mix.isin(levels.mix)].unique().tolist():
            yield (
                f"The mixes were imaged at different magnifications: {listing(absent)} "
                f"{'has' if len(absent) == 1 else 'have'} no image like those of {listing(levels.mix)} "
                f"({group}). Finer pixels show finer cracks, so no verdict is given across them."
            )
        if len(others) and (levels.specimens > 1).sum() > 1:
            yield f"Verdicts come from the primary band ({group}). Other bands are descriptive."
        if sizes.max() > NOTABLE_SIZE_RATIO * sizes.min():
            each = listing(f"{short(size)} µm in {mix}" for mix, size in zip(levels.mix, sizes, strict=True))
            yield f"The mean pixel size differs between the mixes: {each}. Finer pixels show finer cracks."
        corrected = levels.corrected_images / levels.images
        if corrected.max() - corrected.min() > NOTABLE_CORRECTED_SHARE:
            each = listing(
                f"{row.corrected_images} of {row.images} in {row.mix}" for row in levels.itertuples()
            )
            yield f"Images were corrected by hand unevenly: {each}. Review all mixes alike, and blind."


def _choices(mixes: pd.DataFrame, design: Design) -> Iterator[str]:
    if mixes.empty:
        return
    if design.reference_mix and design.reference_mix not in set(mixes.mix):
        yield f"The reference mix {design.reference_mix} has no measured image, so the first mix stands in."
    bands = mixes.pixel_size_band.unique()
    if design.primary_band and not any(is_chosen(band, design.primary_band) for band in bands):
        yield (
            f"No image is in the chosen primary band {design.primary_band}, so the band with most specimens "
            f"stands in. The bands are: {'; '.join(bands)}."
        )


def _images(images: pd.DataFrame, rows: pd.DataFrame) -> Iterator[str]:
    if rows.model.nunique() > 1:
        yield (
            f"The masks come from different models ({listing(rows.model.unique())}). "
            "No verdict is given across them."
        )
    if len(shared := rows[rows.same_as != ""]):
        yield (
            f"{shared.file.iloc[0]} is the same picture as {shared.same_as.iloc[0]}. Remove or leave out "
            f"one of them, and likewise for each of the {len(shared):,} images with a same_as in images.csv."
        )
    if repeats := rows.sha256[(rows.sha256 != "") & (rows.same_as == "")].duplicated().sum():
        yield (
            f"The same file was given with other masks, regions or scales ({count(repeats, 'repeat')}, "
            "named in images.csv). Each counts as a field of its own."
        )
    if unscaled := rows.pixel_size_um.isna().sum():
        yield f"No scale for {count(unscaled, 'image')}: listed apart, in pixels, and in no µm² total."
    if unassigned := (rows.mix == NO_MIX).sum():
        yield f"No mix for {count(unassigned, 'image')}: measured, but in no comparison."
    strays = usable_images(images).file[lambda file: ~file.isin(rows.file)]
    if len(strays):
        yield (
            f"Not counted, for want of a specimen: {count(len(strays), 'image')}, such as {strays.iloc[0]}. "
            "The other images of the mix name theirs. Give it in the app's table or a sample sheet."
        )
    if missing := len(images) - len(rows) - len(strays):
        yield f"Not counted: {missing:,} of {count(len(images), 'image')} (failed, left out or waiting)."
