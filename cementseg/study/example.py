"""A small study of simulated micrographs, to try the app on."""

import io
from dataclasses import replace
from itertools import count, product

import numpy as np
import tifffile

from cementseg.compare.design import Design
from cementseg.read.sources import uploaded_images
from cementseg.study.intake import add_images
from cementseg.study.study import Study
from cementseg.train.simulate import Field, Scene, crack_share, simulate

PIXEL_UM = 0.4
# Crack width in pixels, and cracked share of the area. Made up, so that there is something to find.
_MIXES = {"Control": (12, 0.042), "GF": (7, 0.026), "GF+MS": (4, 0.016)}


def example_files() -> dict[str, bytes]:
    """Three mixes of three cubes with two simulated fields each, as TIFFs that carry their scale."""
    files, seeds = {}, count()
    for (mix, (width, share)), cube, number in product(_MIXES.items(), (1, 2, 3), (1, 2)):
        field = Field((480, 640), pixel_um=PIXEL_UM, crack_width_px=width, clutter=False)
        wanted = share * (0.88 + 0.06 * cube)
        field = replace(field, fibres=2 * ("GF" in mix), microsilica="MS" in mix)
        scenes = (simulate(field, seed) for seed in seeds if abs(crack_share(field, seed) / wanted - 1) < 0.1)
        grey = next(filter(_is_plain, scenes)).grey
        tiff = io.BytesIO()
        tifffile.imwrite(tiff, grey, imagej=True, resolution=(1 / PIXEL_UM,) * 2, metadata={"unit": "um"})
        files[f"{mix}/cube{cube}/simulated_x500_{number}.tif"] = tiff.getvalue()
    return files


def _is_plain(scene: Scene) -> bool:
    """Whether the cracks stand out: hardly any of the paste is as dark as they are."""
    return bool(np.mean(scene.grey[~scene.mask] <= np.median(scene.grey[scene.mask]) + 10) < 0.1)


def add_example(study: Study) -> None:
    """Put the simulated images into a study that has none yet."""
    if study.images().empty:
        add_images(study.store, uploaded_images(example_files()))
        study.set_design(Design(fields="random"))
