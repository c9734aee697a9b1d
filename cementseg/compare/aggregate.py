"""Images -> specimens -> mixes. The specimen is the unit: fifty images of one cube are one observation."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from cementseg.compare.bands import band_labels
from cementseg.compare.inference import ALPHA
from cementseg.compare.measures import DENSITY, FRACTION, MEASURES, WIDTH
from cementseg.compare.wording import short, span

NO_MIX = "(no mix)"
GROUP = ["condition", "modality", "pixel_size_band"]  # images that agree in these are alike
MIX = ["mix", *GROUP]
SPECIMEN = ["mix", "specimen", *GROUP]
AREAS = ["analysed_area_um2", "crack_area_um2", "analysed_area_px", "crack_area_px"]
TEXTS = [
    "file",
    "mix",
    "specimen",
    "condition",
    "modality",
    "model",
    "status",
    "left_out",
    "same_as",
    "sha256",
]
NUMBERS = ["pixel_size_x_um", "pixel_size_y_um", "magnification", "width_px", "crack_length_um", *AREAS]
BASELINE = re.compile(r"(control|ctrl|reference|ref|plain|unloaded)\d*", re.IGNORECASE)


def in_order(names: Iterable[str], first: str | None = None) -> list[str]:
    """Distinct names: `first`, then any like Control, then the rest as people count (7 d before 28 d)."""

    def key(name: str) -> tuple[bool, bool, bool, str, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
        return name == NO_MIX, name != first, not BASELINE.fullmatch(name), padded, name

    return sorted(set(names), key=key)


def usable_images(images: pd.DataFrame) -> pd.DataFrame:
    """The rows that were measured and not left out, with every column that the statistics need."""
    rows = images.assign(
        **images.reindex(columns=TEXTS).astype(object).fillna("").astype(str),
        **images.reindex(columns=[*NUMBERS, *MEASURES]).astype(float),
        corrected=images.reindex(columns=["corrected"]).corrected.isin([True]),
    )
    counts = rows.status.isin(["ok", "no scale"]) & (rows.left_out == "") & (rows.analysed_area_px > 0)
    return rows[counts].reset_index(drop=True)


def counted_images(images: pd.DataFrame, reference_mix: str | None) -> pd.DataFrame:
    """The rows that enter statistics, with their band, sorted so that every table inherits the order."""
    rows = usable_images(images)
    rows["mix"] = rows.mix.replace("", NO_MIX)
    if "same_as" not in images:
        rows["same_as"] = _same_files(rows)
    rows["pixel_size_um"] = np.sqrt(rows.pixel_size_x_um * rows.pixel_size_y_um)
    rows["pixel_size_band"] = band_labels(rows)
    # An image of no specimen beside named ones is of one of them. On its own it would be a false replicate.
    named = rows.specimen != ""
    rows = rows[named | ~named.groupby([rows[column] for column in MIX]).transform("any")]
    band = rows.groupby(["modality", "pixel_size_band"])
    order = {
        "condition": _ranks(rows.condition),
        "photo": rows.modality != "sem",
        "coarse": -band.pixel_size_um.transform("max"),
        "magnification": band.magnification.transform("min"),
        "mix": _ranks(rows.mix, reference_mix),
        "specimen": _ranks(rows.specimen),
        "file": rows.file,
    }
    return rows.loc[pd.DataFrame(order).sort_values(list(order)).index].reset_index(drop=True)


def overview(rows: pd.DataFrame) -> pd.DataFrame:
    """Total and mean crack area for each mix at each magnification. Plain sums over images, no test."""
    stated = rows.groupby(["modality", "pixel_size_band"]).magnification
    labels = [_magnification_labels(values) for _, values in stated]
    rows = rows.assign(times=rows.magnification, magnification=pd.concat(labels) if labels else "")
    groups = rows.groupby(["mix", "magnification", *GROUP], sort=False)
    table = groups[AREAS].sum(min_count=1)
    table.insert(0, "images", groups.size())
    table["mean_crack_area_um2"] = table.crack_area_um2 / table.images
    table["mean_crack_area_px"] = table.crack_area_px / table.images
    in_pixels = table.crack_area_px / table.analysed_area_px
    table[FRACTION.column] = (table.crack_area_um2 / table.analysed_area_um2).fillna(in_pixels)
    table = table.reset_index()
    order = np.lexsort([_ranks(table.magnification), table.groupby(GROUP, sort=False).ngroup()])
    return table.iloc[order].reset_index(drop=True)


def specimens(rows: pd.DataFrame) -> pd.DataFrame:
    """One row a specimen and group. Each measure is a ratio of sums over the specimen's images.

    `<measure>_se` is the standard error from field to field (the ratio estimator's; NaN for one image).
    """
    groups = rows.groupby(SPECIMEN, sort=False)
    table = groups[[*AREAS, "crack_length_um"]].sum(min_count=1)
    table.insert(0, "images", groups.size())
    table["corrected_images"] = groups.corrected.sum()
    table = table.reset_index()
    specimen = groups.ngroup().to_numpy()
    for column, (top, bottom) in _ratios(rows).items():
        total = pd.Series(np.bincount(specimen, bottom.fillna(0))).replace(0, np.nan)
        table[column] = np.bincount(specimen, top.fillna(0)) / total
        residual = (top - table[column].to_numpy()[specimen] * bottom).fillna(0)
        correction = table.images / (table.images - 1).replace(0, np.nan)
        table[f"{column}_se"] = np.sqrt(np.bincount(specimen, residual**2) * correction) / total
    return table


def mixes(rows: pd.DataFrame, specimens: pd.DataFrame) -> pd.DataFrame:
    """One row a mix and group: each measure's mean over specimens, with its spread and 95% t interval.

    `<measure>_field_sd` is the part of that spread which the choice of fields alone would give.
    `shared_images` also count in another specimen. A mix with any has no interval.
    """
    groups, images = specimens.groupby(MIX, sort=False), rows.groupby(MIX, sort=False)
    columns = {"images": groups.images.sum(), "specimens": groups.size(), **groups[AREAS].sum(min_count=1)}
    shared = (rows.same_as != "").groupby(images.ngroup()).sum().set_axis(columns["images"].index)
    for column in MEASURES:
        n, mean, sd = groups[column].count(), groups[column].mean(), groups[column].std()
        sd = sd.mask(sd < 1e-9 * mean, 0)  # equal values can differ in their last bit
        half = (special.stdtrit(n - 1, 1 - ALPHA / 2) * sd / np.sqrt(n)).where((sd > 0) & (shared == 0))
        errors = groups[f"{column}_se"]
        columns |= {
            column: mean,
            f"{column}_sd": sd,
            f"{column}_ci_low": (mean - half).clip(lower=0),
            f"{column}_ci_high": mean + half,
            f"{column}_n": n,
            f"{column}_field_sd": np.sqrt(errors.mean() ** 2 + errors.var(ddof=0)),
        }
    columns["mean_pixel_size_um"] = images.pixel_size_um.mean()
    columns["mean_image_width_px"] = images.width_px.mean()
    columns["model"] = images.model.first().where(images.model.nunique() == 1, "several")
    columns["shared_images"] = shared
    columns["corrected_images"] = groups.corrected_images.sum()
    return pd.DataFrame(columns).reset_index()


def _same_files(rows: pd.DataFrame) -> pd.Series:
    """`same_as` for a table that lacks it, as far as the files' hashes tell."""
    files = rows[rows.sha256 != ""].groupby(["sha256", "crack_area_px"]).file
    first, last = files.transform("first"), files.transform("last")
    return first.where(first != rows.file[first.index], last)[first != last].reindex(
        rows.index, fill_value=""
    )


def _ratios(rows: pd.DataFrame) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Each measure's numerator and denominator, an image a row."""
    scaled = rows.pixel_size_um.notna()
    length = rows.crack_length_um.where(rows.mean_width_um.notna())
    return {
        FRACTION.column: (
            rows.crack_area_um2.where(scaled, rows.crack_area_px),
            rows.analysed_area_um2.where(scaled, rows.analysed_area_px),
        ),
        DENSITY.column: (
            1000 * rows.crack_length_um,
            rows.analysed_area_um2.where(rows.crack_length_um.notna()),
        ),
        WIDTH.column: (rows.mean_width_um * length, length),
    }


def _magnification_labels(stated: pd.Series) -> pd.Series:
    """Labels within one band. A freely turned knob gives a new value each image; those read as a range."""
    values = stated.dropna().unique()
    whole = f"{span(stated.min(), stated.max())}×"
    labels = {times: f"{short(times)}×" if len(values) <= 3 else whole for times in values}
    return stated.map(lambda times: labels.get(times, ""))


def _ranks(names: pd.Series, first: str | None = None) -> pd.Series:
    return names.map({name: rank for rank, name in enumerate(in_order(names.unique(), first))}).astype(int)
