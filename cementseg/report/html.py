"""The report: one HTML file that needs nothing else, of bounded size, laid out for print."""

import base64
from dataclasses import dataclass
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from cementseg.compare.aggregate import in_order
from cementseg.compare.measures import headline_measure
from cementseg.report import methods, readable
from cementseg.report.figures import all_figures, mix_styles
from cementseg.report.results import Results

MOST_ROWS = 120  # of any table; the CSV files hold all
MOST_MIXES = 24
OVERLAYS_A_MIX = 4


@dataclass(frozen=True)
class MixSection:
    name: str
    colour: str
    images: int
    specimens: pd.DataFrame
    overlays: list[tuple[str, str]]  # caption and base64 JPEG


def report_bytes(results: Results) -> bytes:
    comparison = results.comparison
    pairs = comparison.comparisons
    mixes = in_order(comparison.mixes.mix, results.design.reference_mix)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((files(__package__) / "report.html.j2").read_text(encoding="utf-8"))
    further = results.sections()
    page = template.render(
        today=date.today(),
        comparison=comparison,
        mix_count=len(mixes),
        simulated=methods.simulated_notice(comparison.images),
        overview=readable.overview(comparison.overview),
        mixes=readable.mixes(results.with_strength(comparison.mixes)),
        strengths=readable.strengths(results.unmatched_strengths),
        pairs=readable.comparisons(pairs[pairs.primary.astype(bool) & pairs.p_value.notna()]),
        check=readable.check(comparison.check.checked),
        figures=all_figures(results),
        headline=headline_measure(results.design).column,
        sections=[_section(results, mix, len(mixes)) for mix in mixes[:MOST_MIXES]],
        left_out=left_out(results),
        flagged=comparison.images.loc[comparison.images.review_flag.astype(bool), ["review_flag", "file"]],
        further=further,
        of_images=not (further and results.images.empty),
        methods=[*methods.paragraphs(results), *(text for section in further for text in section.methods)],
        most_rows=MOST_ROWS,
    )
    return page.encode()


def left_out(results: Results) -> pd.DataFrame:
    """The images that enter no statistic, and why."""
    rows = results.images[~results.images.file.isin(results.comparison.images.file)]
    by_status = {"failed": "Failed", "pending": "Not analysed yet"}
    reasons = [
        row.left_out or ": ".join(filter(None, [by_status.get(row.status, "No sample area"), row.message]))
        for row in rows.itertuples()
    ]
    return pd.DataFrame({"File": rows.file, "Reason": reasons})


def _section(results: Results, mix: str, mix_count: int) -> MixSection:
    """Overlays are picked by rule, evenly from the least to the most cracked image, never for their looks."""
    comparison = results.comparison
    images = comparison.images[comparison.images.mix == mix].sort_values("crack_area_fraction", kind="stable")
    amount = min(len(images), OVERLAYS_A_MIX if mix_count <= 8 else 2)
    picked = images.iloc[np.linspace(0, len(images) - 1, amount).round().astype(int)]
    overlays = [
        (readable.image_caption(row), base64.b64encode(results.preview(row.file)).decode())
        for row in picked.itertuples()
    ]
    specimens = readable.specimens(comparison.specimens[comparison.specimens.mix == mix])
    return MixSection(mix, mix_styles(results)[mix][0], len(images), specimens, overlays)
