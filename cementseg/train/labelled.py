"""Images and their labels, read from disk as Examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cementseg.micrograph import InputError
from cementseg.read.image import read_micrograph
from cementseg.read.labels import read_labels
from cementseg.read.masks import pair_masks, read_mask
from cementseg.read.matching import some
from cementseg.read.names import propose
from cementseg.read.sources import Source, find_images
from cementseg.train.examples import Example


@dataclass(frozen=True)
class LabelledImages:
    """Where images and labels lie. `within` holds masks of the regions that were labelled."""

    images: Path
    labels: Path
    within: Path | None = None
    line_width_px: float | None = None
    crack_classes: Sequence[str] = ()


class ExampleReader:
    """Yields an Example for each labelled image, one at a time.

    `notes` name what was left out or assumed, and `failures` the files that could not be used.
    """

    def __init__(self, where: LabelledImages):
        self._where = where
        sources = find_images([where.images], skip=[where.labels, *filter(None, [where.within])])
        if not sources:
            raise InputError(f"{where.images} holds no images.")
        files = [source.file for source in sources]
        sizes = {source.file: source.size for source in sources}
        self._labels = read_labels(
            where.labels, files, where.line_width_px, crack_classes=where.crack_classes, sizes=sizes
        )
        self._regions = pair_masks(files, where.within) if where.within else {}
        labelled = set(self._labels.files)
        self._sources = [source for source in sources if source.file in labelled]
        self.notes = list(self._labels.problems)
        self.failures: list[str] = []
        if unlabelled := [file for file in files if file not in labelled]:
            self.notes.append(f"Left out for want of a label: {some(unlabelled)}.")

    def __iter__(self) -> Iterator[Example]:
        namings = propose([source.naming_path for source in self._sources])
        for source, naming in zip(self._sources, namings, strict=True):
            try:
                yield self._example(source, f"{naming.mix}/{naming.specimen}")
            except InputError as error:
                self.failures.append(f"{source.file}: {str(error).removeprefix(f'{source.file}: ')}")
        if len(self.failures) == len(self._sources):
            raise InputError(f"No labelled image could be used. {self.failures[0]}")

    def _example(self, source: Source, group: str) -> Example:
        micrograph = read_micrograph(source.read(), source.sidecar())
        known = sample = micrograph.sample
        if self._where.within:
            if source.file not in self._regions:
                raise InputError(f"{self._where.within} has no mask of its labelled region.")
            known = sample & read_mask(self._regions[source.file].read(), sample.shape, region=True)
        if not known.any():
            raise InputError("Its labelled region is empty.")
        target = self._labels.mask(source.file, (sample.shape[0], sample.shape[1])) * np.uint8(255)
        return Example(source.file, micrograph.grey, target, known, None if sample.all() else sample, group)
