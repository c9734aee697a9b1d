"""The figures. Each has a panel for every group of like images, the primary band first."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from cementseg.compare.aggregate import GROUP, MIX, NO_MIX, SPECIMEN, in_order
from cementseg.compare.bands import describe
from cementseg.compare.comparison import Comparison
from cementseg.compare.measures import MEASURES, Measure
from cementseg.compare.wording import area_unit, count, number, short
from cementseg.report import svg
from cementseg.report.results import Figure, Results

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]  # Okabe and Ito
DASHES = ["none", "6 3", "2 2"]
MOST_PANELS = 12
ROW, TOP, BELOW = 30, 26, 44  # a mix's row, the room for a panel's title, and for its axis
LETTER = 6.6  # generous width of one character

Panel = Callable[[pd.DataFrame, float], tuple[str, float]]  # a group's rows and a width -> markup and height
Styles = dict[str, tuple[str, str]]


def all_figures(results: Results, shown: Comparison | None = None) -> dict[str, Figure]:
    """Figures by file name, of the whole study or the part `shown`. One with nothing to show is left out."""
    shown = shown or results.comparison
    if shown.images.empty:
        return {}
    styles = mix_styles(results)
    figures = {
        "every_image": _figure(
            "Crack area of every image",
            "A point is one image. Larger fields hold more crack area, so compare within a panel only."
            + " Hollow points were corrected by hand." * bool(shown.images.corrected.any()),
            shown,
            shown.images,
            partial(_images_panel, styles),
        ),
        **{column: _specimen_figure(shown, measure, styles) for column, measure in MEASURES.items()},
        "width_distribution": _figure(
            "Distribution of crack width",
            "Share of crack length that is no wider than a given width, pooled over a mix's images. "
            "A curve further left means narrower cracks.",
            shown,
            _lengths(results.widths, "width_um", shown),
            partial(_widths_panel, styles),
            legend=styles,
        ),
        "orientation_rose": _figure(
            "Crack orientation",
            "Share of crack length in each 10° of direction, anticlockwise from the image's x axis. "
            "It speaks of the specimens only if all were mounted the same way round.",
            shown,
            _lengths(results.orientations, "orientation_deg", shown),
            partial(_rose_panel, styles),
            legend=styles,
        ),
    }
    return {name: figure for name, figure in figures.items() if figure}


def mix_styles(results: Results) -> Styles:
    """Colour and dashes of each mix. Neither a filter nor the choice of reference changes them."""
    names = in_order(results.comparison.mixes.mix)
    looks = [(colour, dashes) for dashes, colour in product(DASHES, COLOURS)]
    return {name: looks[i % len(looks)] for i, name in enumerate(names)} | {NO_MIX: ("#888888", "none")}


def _specimen_figure(shown: Comparison, measure: Measure, styles: Styles) -> Figure | None:
    column = measure.column
    specimens = shown.specimens[[*SPECIMEN, "images", column]].dropna()
    summary = shown.mixes[[*MIX, column, f"{column}_ci_low", f"{column}_ci_high"]]
    images = shown.images.merge(specimens[[*SPECIMEN, column]], on=SPECIMEN, suffixes=("", "_specimen"))
    distance = (images[column] - images[f"{column}_specimen"]).abs()
    typical = images.loc[distance.sort_values().index].drop_duplicates(SPECIMEN)[[*SPECIMEN, "file"]]
    return _figure(
        f"{measure.name.capitalize()} of each specimen",
        "A point is one specimen. The tick is the mix's mean, and the bar its 95% interval "
        "where there are two specimens or more.",
        shown,
        specimens.merge(typical).merge(summary.set_axis([*MIX, "mean", "low", "high"], axis="columns")),
        partial(_specimens_panel, styles, measure),
    )


def _lengths(bins: pd.DataFrame, column: str, shown: Comparison) -> pd.DataFrame:
    """Crack length at each value of `column`, with the mix and group of its image."""
    bins = bins.reindex(columns=["file", column, "length_um"]).dropna()
    levels = shown.images.groupby(MIX, sort=False)
    level = bins.file.map(levels.ngroup().set_axis(shown.images.file)).rename("level")
    totals = bins.groupby([level, column]).length_um.sum().astype(float).reset_index()
    names = levels.size().index.to_frame(index=False)
    return totals[totals.length_um > 0].astype({"level": int, column: float}).join(names, on="level")


def _figure(
    title: str,
    caption: str,
    shown: Comparison,
    rows: pd.DataFrame,
    panel: Panel,
    legend: Styles | None = None,
) -> Figure | None:
    """Lay the panels out two abreast."""
    groups = list(_groups(shown, rows))
    if not groups:
        return None
    if len(groups) > MOST_PANELS:
        caption += f" The first {MOST_PANELS} of {len(groups)} groups are drawn."
    groups = groups[:MOST_PANELS]
    abreast = min(len(groups), 2)
    width = svg.WIDTH / abreast
    content, y = _legend(rows.mix.unique().tolist(), legend) if legend else ("", 0.0)
    for start in range(0, len(groups), abreast):
        heights = []
        for place, (heading, group) in enumerate(groups[start : start + abreast]):
            drawn, height = panel(group, width)
            heading = svg.text(4, 15, _fitted(heading, int(width / LETTER)), "start", font_weight="bold")
            content += svg.moved(heading + drawn, place * width, y)
            heights.append(height)
        y += max(heights)
    return Figure(title, caption, svg.document(content, y, title))


def _groups(shown: Comparison, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    primary = shown.mixes.groupby(GROUP, sort=False).primary.any().sort_values(ascending=False, kind="stable")
    found = dict(iter(rows.groupby(GROUP, sort=False)))
    for group, is_primary in primary.items():
        if group in found:
            condition, modality, band = group
            mark = " (primary)" if is_primary and not primary.all() else ""
            yield describe(modality, band, condition) + mark, found[group]


def _legend(mixes: list[str], styles: Styles) -> tuple[str, float]:
    entries, x, y = [], 4.0, 12.0
    for mix in mixes:
        name = _fitted(mix, 60)
        width = 44 + LETTER * len(name)
        if x + width > svg.WIDTH:
            x, y = 4, y + 16
        entries += [_curve([x, x + 22], [y, y], styles[mix]), svg.text(x + 27, y + 4, name, "start")]
        x += width
    return "".join(entries), y + 12


def _images_panel(styles: Styles, images: pd.DataFrame, width: float) -> tuple[str, float]:
    factor, unit = area_unit(images.crack_area_um2.max())
    areas = factor * images.crack_area_um2
    if areas.isna().any():
        areas, unit = images.crack_area_px, "px"
    images = images.assign(area=areas)

    def draw(rows: pd.DataFrame, axis: svg.Axis) -> str:
        values, files = rows.area.tolist(), rows.file.tolist()
        hints = [f"{file}: {number(value)} {unit}" for file, value in zip(files, values, strict=True)]
        radius = 3.5 if len(rows) < 60 else 2
        colour = styles[rows.mix.iloc[0]][0]
        return _points(axis.place(values), files, hints, colour, radius, 10, set(rows.file[rows.corrected]))

    return _strips(images, areas.max(), f"Crack area ({unit})", width, draw)


def _specimens_panel(
    styles: Styles, measure: Measure, table: pd.DataFrame, width: float
) -> tuple[str, float]:
    def draw(rows: pd.DataFrame, axis: svg.Axis) -> str:
        colour, values = styles[rows.mix.iloc[0]][0], rows[measure.column] * measure.factor
        mean, low, high = axis.place(rows[["mean", "low", "high"]].to_numpy()[0] * measure.factor)
        bar = "" if np.isnan(low) else svg.line([low, high], [0, 0], colour, stroke_width=14, opacity=0.25)
        hints = [
            f"Specimen {name}: {number(value)} {measure.unit}, {count(images, 'image')}"
            for name, value, images in zip(rows.specimen, values, rows.images, strict=True)
        ]
        points = _points(axis.place(values), rows.file.tolist(), hints, colour, radius=4, spread=5)
        return bar + svg.line([mean, mean], [-11, 11], stroke_width=1.5) + points

    largest = table[[measure.column, "high"]].max().max() * measure.factor
    return _strips(table, largest, measure.heading, width, draw)


def _strips(
    rows: pd.DataFrame, largest: float, label: str, width: float, draw: Callable[[Any, svg.Axis], str]
) -> tuple[str, float]:
    """A labelled row for each mix over one axis from zero. `draw` fills a row around y = 0."""
    mixes = [(_fitted(str(mix), int(width / 16)), part) for mix, part in rows.groupby("mix", sort=False)]
    left = 16 + LETTER * max(len(name) for name, _ in mixes)
    axis, bottom = svg.Axis(svg.linear_ticks(largest), left, width - 30), TOP + ROW * len(mixes)
    strips = [
        svg.moved(svg.text(left - 10, 4, name, "end") + draw(part, axis), 0, TOP + ROW * (i + 0.5))
        for i, (name, part) in enumerate(mixes)
    ]
    return axis.draw(TOP, bottom, label) + "".join(strips), bottom + BELOW


def _points(
    xs: Any,
    files: list[str],
    hints: list[str],
    colour: str,
    radius: float,
    spread: float,
    hollow: Container[str] = (),
) -> str:
    """Points stepped from top to bottom in table order, so equal values show and specimens stay together."""
    ys = np.linspace(-spread, spread, len(files) + 2)[1:-1]
    ring = {"fill": "white", "stroke": colour, "stroke_width": "1.2"}
    circles = (
        svg.element(
            "circle",
            svg.tooltip(hint),
            cx=x,
            cy=y,
            r=radius,
            data_file=file,
            **ring if file in hollow else {},
        )
        for x, y, file, hint in zip(xs.tolist(), ys.tolist(), files, hints, strict=True)
    )
    return svg.element(
        "g", "".join(circles), fill=colour, fill_opacity=0.85, stroke="white", stroke_width=0.5
    )


def _widths_panel(styles: Styles, bins: pd.DataFrame, width: float) -> tuple[str, float]:
    bins = bins[bins.width_um > 0]
    ticks, bottom = svg.log_ticks(bins.width_um.min(), bins.width_um.max()), TOP + 120
    axis, widths = svg.Axis(ticks, 56, width - 30, logarithmic=True), np.geomspace(ticks[0], ticks[-1], 150)
    parts = [axis.draw(TOP, bottom, "Crack width (µm)")]
    for percent, y in ((0, bottom), (50, bottom - 60), (100, TOP)):
        parts += [svg.line([axis.left, axis.right], [y, y], svg.RULE) if percent else ""]
        parts += [svg.text(axis.left - 6, y + 4, str(percent), "end")]
    parts += [svg.text(-(TOP + 60), 20, "Crack length (%)", transform="rotate(-90)")]
    for mix, part in bins.groupby("mix", sort=False):
        share = np.interp(widths, part.width_um, part.length_um.cumsum() / part.length_um.sum(), left=0)
        parts.append(_curve(axis.place(widths), bottom - 120 * share, styles[mix]))
    return "".join(parts), bottom + BELOW


def _rose_panel(styles: Styles, bins: pd.DataFrame, width: float) -> tuple[str, float]:
    """Half a rose, since a crack at 200° is a crack at 20°."""
    radius, angles = 110, np.arange(0, 181, 10)
    percent = 100 * bins.length_um / bins.groupby("mix").length_um.transform("sum")
    rings = svg.linear_ticks(percent.max())

    def place(degrees: Any, distance: Any) -> tuple[Any, Any]:
        return distance * np.cos(np.radians(degrees)), -distance * np.sin(np.radians(degrees))

    parts = [
        svg.line(*place(np.arange(0, 181, 3), radius * ring / rings[-1]), svg.RULE) for ring in rings[1:]
    ]
    parts += [svg.text(radius * ring / rings[-1], 14, short(ring), font_size=9) for ring in rings]
    parts += [svg.text(-10, 14, "Crack length (%)", "end", font_size=9)]
    for angle in angles[::3]:
        x, y = place(angle, radius + 15)
        parts += [svg.line(*place(angle, np.array([0, radius])), svg.RULE), svg.text(x, y + 2, f"{angle}°")]
    for mix, part in percent.set_axis(bins.orientation_deg).groupby(bins.mix.to_numpy(), sort=False):
        shares = part.reindex(angles % 180, fill_value=0).to_numpy()
        parts.append(_curve(*place(angles, radius * shares / rings[-1]), styles[mix]))
    return svg.moved("".join(parts), width / 2, TOP + radius + 20), TOP + radius + 48


def _curve(xs: Any, ys: Any, style: tuple[str, str]) -> str:
    return svg.line(xs, ys, style[0], stroke_dasharray=style[1], stroke_width=1.8, stroke_linejoin="round")


def _fitted(name: str, letters: int) -> str:
    """Long names lose their middle: mixes tend to differ at the end."""
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[1 - letters // 2 :]}"
