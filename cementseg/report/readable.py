"""Tables as a reader wants them, on the page and in the report: rounded, with units, every cell text."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from cementseg.compare.bands import describe
from cementseg.compare.measures import DENSITY, FRACTION, MEASURES, WIDTH, Measure
from cementseg.compare.pairs import DESCRIPTIVE, NO_VERDICT
from cementseg.compare.wording import MISSING, area_unit, number

IMAGING = "Imaging"


def overview(table: pd.DataFrame) -> pd.DataFrame:
    return _table(
        {
            IMAGING: _imaging(row),
            "Mix": row.mix,
            "Magnification": row.magnification or MISSING,
            "Images": f"{row.images:,}",
            "Total crack area": area_text(row.crack_area_um2, row.crack_area_px),
            "Mean per image": area_text(row.mean_crack_area_um2, row.mean_crack_area_px),
            "Area analysed": area_text(row.analysed_area_um2, row.analysed_area_px),
            "Cracked (%)": number(100 * row.crack_area_fraction),
        }
        for row in table.itertuples()
    )


def mixes(table: pd.DataFrame) -> pd.DataFrame:
    """`table` may have strengths beside it."""
    return _table(
        {
            IMAGING: _imaging(row),
            "Mix": row.mix,
            "Specimens": str(row.specimens),
            FRACTION.heading: _summary(row, FRACTION),
            "95% interval (%)": _interval(
                row.crack_area_fraction_ci_low, row.crack_area_fraction_ci_high, 100
            ),
            DENSITY.heading: _summary(row, DENSITY),
            WIDTH.heading: _summary(row, WIDTH),
            "Strength (MPa)": _strength(row),
        }
        for row in table.itertuples()
    )


def strengths(table: pd.DataFrame) -> pd.DataFrame:
    return _table(
        {"Mix": row.mix, "Condition": row.condition or MISSING, "Strength (MPa)": _strength(row)}
        for row in table.itertuples()
    )


def specimens(table: pd.DataFrame) -> pd.DataFrame:
    return _table(
        {
            IMAGING: _imaging(row),
            "Specimen": row.specimen,
            "Images": f"{row.images:,}",
            "Total crack area": area_text(row.crack_area_um2, row.crack_area_px),
            **{m.heading: number(m.factor * getattr(row, m.column)) for m in MEASURES.values()},
        }
        for row in table.itertuples()
    )


def comparisons(table: pd.DataFrame) -> pd.DataFrame:
    """Verdict rows first, the headline measure leading."""
    table = table.sort_values(["primary", "headline"], ascending=False, kind="stable")
    return _table(_comparison(row, MEASURES[row.measure]) for row in table.itertuples())


def check(table: pd.DataFrame) -> pd.DataFrame:
    return _table(
        {
            IMAGING: _imaging(row),
            "Mix": row.mix,
            "Tiles": str(row.tiles),
            "Cracked, by the masks (%)": number(100 * row.crack_area_fraction),
            "Cracked, by the tracings (%)": _estimate(
                row.traced_fraction, row.traced_fraction_ci_low, row.traced_fraction_ci_high, 100
            ),
            "Bias of the masks (%)": _bias(row),
        }
        for row in table.itertuples()
    )


def image_caption(row: Any) -> str:
    crack_area = area_text(row.crack_area_um2, row.crack_area_px)
    found = f"{crack_area} of cracks, {number(100 * row.crack_area_fraction)}%"
    return f"{row.file}: {found}; {_imaging(row)}{'; corrected by hand' * bool(row.corrected)}"


def scale_text(row: Any) -> str:
    """An image's pixel size and where it came from."""
    if row.status != "ok":
        return {"pending": "not read yet", "failed": "failed"}.get(row.status, "none")
    sizes = dict.fromkeys(f"{size:.4g}" for size in (row.pixel_size_x_um, row.pixel_size_y_um))
    return f"{' × '.join(sizes)} µm a pixel ({row.scale_source})"


def area_text(um2: float, px: float) -> str:
    factor, unit = area_unit(um2)
    return f"{px:,.0f} px" if math.isnan(um2) else f"{number(factor * um2)} {unit}"


def _comparison(row: Any, measure: Measure) -> dict[str, str]:
    of_mixes = row.factor == "mix"
    imaging = describe(row.modality, row.pixel_size_band, row.condition if of_mixes else "")
    no_verdict = "descriptive" if row.note == DESCRIPTIVE else f"none: {row.note}"
    return {
        "Measure": f"{measure.heading}; {imaging}",
        "Pair": f"{row.mix_b} vs {row.mix_a}" if of_mixes else f"{row.mix_a}: {row.condition}",
        "Difference": _estimate(row.difference, row.ci_low, row.ci_high, measure.factor),
        "Change (%)": _estimate(row.percent, row.percent_ci_low, row.percent_ci_high, 1, digits=2),
        "p": _p(row.p_value),
        "Adjusted p": _p(row.p_adjusted) if row.p_adjusted != row.p_value else MISSING,
        "ANOVA p": _p(row.anova_p),
        "Verdict": no_verdict if row.verdict == NO_VERDICT else row.verdict,
    }


def _bias(row: Any) -> str:
    ends = row.bias_percent, row.bias_percent_ci_low, row.bias_percent_ci_high
    signed = (f"{round(value):+,}".replace("-", "−").replace("+0", "0") for value in ends)
    return "{} ({} to {})".format(*signed) if all(map(math.isfinite, ends)) else MISSING


def _table(rows: Iterable[dict[str, str]]) -> pd.DataFrame:
    """Columns with nothing in them are dropped."""
    table = pd.DataFrame(rows)
    return table.loc[:, (table != MISSING).any()]


def _imaging(row: Any) -> str:
    return describe(row.modality, row.pixel_size_band, row.condition)


def _mean_and_sd(mean: float, sd: float) -> str:
    decimals = len(number(mean).partition(".")[2])
    return number(mean) if math.isnan(sd) else f"{number(mean)} ± {sd:,.{decimals}f}"


def _summary(row: Any, measure: Measure) -> str:
    return _mean_and_sd(*(measure.factor * getattr(row, measure.column + part) for part in ("", "_sd")))


def _strength(row: Any) -> str:
    if math.isnan(getattr(row, "strength_mpa", math.nan)):
        return MISSING
    return f"{_mean_and_sd(row.strength_mpa, row.strength_mpa_sd)} (n = {row.strength_mpa_n:.0f})"


def _interval(low: float, high: float, factor: float, digits: int = 3) -> str:
    if math.isnan(low):
        return MISSING
    return f"{number(factor * low, digits)} to {'∞' if math.isnan(high) else number(factor * high, digits)}"


def _estimate(value: float, low: float, high: float, factor: float, digits: int = 3) -> str:
    interval = "" if math.isnan(low) else f" ({_interval(low, high, factor, digits)})"
    return number(factor * value, digits) + interval


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value, 3 if 0.045 < value < 0.055 else 2)
