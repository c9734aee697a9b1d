"""A model on labelled images: scores, a plot of the areas, and the images that it got most wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cementseg.files import write_whole
from cementseg.micrograph import BoolImage
from cementseg.report.tables import csv_bytes
from cementseg.segment.model import Model
from cementseg.train.cards import seen_by
from cementseg.train.examples import Example
from cementseg.train.scores import Scores, pooled_scores, scores, tally

_WORST = 6
_COLOURS = {"Right": (0, 158, 115), "Missed": (0, 114, 178), "Not a crack": (255, 140, 0)}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`worst` pairs the files that have the most wrong pixels with an RGB picture of their errors."""

    pooled: Scores
    per_image: list[dict[str, Any]]
    worst: list[tuple[str, np.ndarray]]


def evaluate(model: Model, examples: Iterable[Example]) -> Evaluation:
    """Segment each example as `analyze` would, and score it where it is labelled."""
    tallies, rows, seen = [], [], seen_by(model.card)
    worst: list[tuple[int, Example, BoolImage]] = []
    for example in examples:
        probability = model.probability(example.grey, example.sample)
        found = model.mask(probability) & example.known
        counts = tally(probability, found, example.mask, example.known)
        tallies.append(counts)
        rows.append({"file": example.file, **scores(counts), "learnt_from": example.fingerprint in seen})
        wrong = counts.true_px + counts.found_px - 2 * counts.both_px
        worst = sorted([*worst, (wrong, example, found)], key=lambda item: -item[0])[:_WORST]
    return Evaluation(pooled_scores(tallies), rows, [(e.file, _errors(e, found)) for _, e, found in worst])


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    table = pd.DataFrame(evaluation.per_image)
    write_whole(folder / "scores.csv", csv_bytes(table))

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    top = 1.5 * max(table.true_area_px.max(), table.predicted_area_px.max(), 100)
    ends = np.geomspace(1, top)
    axes.fill_between(ends, 0.9 * ends, 1.1 * ends, color="0.8", label="Within 10%")
    axes.plot(
        table.true_area_px, table.predicted_area_px, "o", color="#0072B2", ms=4, alpha=0.7, clip_on=False
    )
    smallest = min(table.true_area_px.min(), table.predicted_area_px.min()) / 1.5
    axes.set_xscale("symlog", linthresh=100)  # so that an area of 0 has a place
    axes.set_yscale("symlog", linthresh=100)
    axes.set(
        xlim=(smallest, top),
        ylim=(smallest, top),
        xlabel="Labelled crack area (px)",
        ylabel="Predicted crack area (px)",
    )
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(folder / "areas.png", dpi=150)

    figure = Figure(figsize=(13, 7), layout="constrained")
    for at, (file, picture) in enumerate(evaluation.worst, 1):
        axes = figure.add_subplot(2, 3, at)
        axes.imshow(picture)
        axes.set_title(file, fontsize=9, parse_math=False)
        axes.set_axis_off()
    legend = [Patch(color=np.divide(colour, 255).tolist(), label=name) for name, colour in _COLOURS.items()]
    figure.legend(handles=legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(folder / "worst.png", dpi=150)


def _errors(example: Example, found: BoolImage) -> np.ndarray:
    rgb = np.dstack([np.where(example.known, example.grey, example.grey // 3)] * 3)
    true = example.mask
    for colour, where in zip(_COLOURS.values(), (true & found, true & ~found, found & ~true), strict=True):
        rgb[where] = rgb[where] // 4 + np.uint8(0.75 * np.array(colour))
    shrink = min(1.0, 900 / max(rgb.shape))
    return cv2.resize(rgb, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
