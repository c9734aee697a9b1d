import os
import re
from pathlib import Path

import numpy as np
import pytest

from cementseg.read.sources import find_images, uploaded_images
from cementseg.study import corrections
from cementseg.study.checker import Checker
from cementseg.study.intake import add_images
from tests.images import surface, tiff, write
from tests.study.test_checker import biases
from tests.study.test_corrections import FILE, DarkModel, analysed, cracked, paint, seen

FIRST, RESAVED, OTHER = tiff(cracked(), 0.5), tiff(cracked().astype(np.uint16) * 257, 2), tiff(surface(7), 1)
CORRECTED, UNTOUCHED = (60, 0.25, True), (260, 0.5, False)


@pytest.fixture
def study(tmp_path):
    study = analysed(tmp_path, {FILE: FIRST})
    paint(study, np.s_[20:24], False)
    corrections.accept(study.store, seen(study))
    study.edit({FILE: {"pixel_size_um": 0.25, "mix": "Mine"}})
    return study


def change(study, content):
    images = write(study.folder.parent / "images", {FILE: content})
    notes = add_images(study.store, find_images([images])).notes
    study.analyze(DarkModel(study.folder.parent))
    return " ".join(notes)


def state(study, file=FILE):
    row = study.images().set_index("file").loc[file]
    return row.crack_area_px, row.pixel_size_x_um, row.accepted


def test_the_same_pixels_keep_their_corrections_and_tracings(study):
    checker = Checker(study.store, study.results())
    checker.draw(seed=0)
    for tile in checker.open_round():
        checker.trace(tile, checker.view(tile).grey < 50)
    assert biases(study) == {"Mine": -76.923077}
    assert "keep any scale and corrections" in change(study, RESAVED)
    assert state(study) == CORRECTED
    assert biases(study) == {"Mine": -76.923077}


@pytest.mark.parametrize("mistake", [OTHER, b"", tiff(cracked()[::-1], 0.5)])
@pytest.mark.parametrize("back", [FIRST, RESAVED])
def test_corrections_return_with_their_picture_however_late(study, mistake, back):
    assert "set aside" in change(study, mistake)
    assert study.images()[["mix", "corrected", "accepted"]].values.tolist() == [["Mine", False, False]]
    for path in study.folder.glob("*/*"):
        os.utime(path, (0, 0))
    study.export()
    change(study, back)
    assert state(study) == CORRECTED
    assert study.store.file(seen(study)[0].review.accepted)


def test_the_note_names_a_copy_that_brings_them_back_under_any_name(study):
    copy = Path(re.search(r"copy is (.*?\.tif)", change(study, OTHER))[1])
    add_images(study.store, uploaded_images({"found.tif": copy.read_bytes()}))
    study.analyze(DarkModel(study.folder.parent))
    assert state(study, "found.tif") == CORRECTED


def test_corrections_that_were_taken_back_do_not_return(study):
    change(study, RESAVED)
    corrections.revert(study.store, seen(study))
    study.edit({FILE: {"pixel_size_um": None}})
    change(study, FIRST)
    assert state(study) == UNTOUCHED


def test_removing_an_image_removes_what_it_replaced(study):
    change(study, OTHER)
    study.remove([FILE])
    assert [*study.folder.glob("originals/*"), *study.folder.glob("corrections/*")] == []
    change(study, FIRST)
    assert state(study) == UNTOUCHED
