"""The labelled images that `train` and `evaluate` are given: files, or the reviewed images of a study."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cementseg.micrograph import InputError
from cementseg.read.tree import STUDY_DATABASE
from cementseg.study.reviewing import reviewed_files, reviewed_images
from cementseg.study.study import Study
from cementseg.train.examples import Example
from cementseg.train.labelled import ExampleReader, LabelledImages


class StudyReader:
    """An `ExampleReader` for the images that were accepted or corrected on the Review page."""

    def __init__(self, folder: Path):
        self._study = Study(folder)
        if not reviewed_files(self._study):
            raise InputError(f"No image of the study {folder} has been accepted or corrected yet.")
        self.notes: list[str] = []
        self.failures: list[str] = []

    def __iter__(self) -> Iterator[Example]:
        for image in reviewed_images(self._study):
            target, sample = image.mask * np.uint8(255), image.sample
            yield Example(
                image.file, image.grey, target, sample, sample, repr(image.specimen), not image.corrected
            )


def example_reader(options: Namespace) -> ExampleReader | StudyReader:
    if options.labels:
        return ExampleReader(
            LabelledImages(
                options.images, options.labels, options.within, options.line_width, options.crack_class
            )
        )
    if options.within or not (options.images / STUDY_DATABASE).is_file():
        raise InputError("Name the labels with --labels. Only a study with reviewed images needs none.")
    return StudyReader(options.images)
