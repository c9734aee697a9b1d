"""Studies and model cards that earlier releases saved."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cementseg import InputError, Model, Study
from cementseg.cli import main
from cementseg.segment.card import read_card
from cementseg.study import corrections
from cementseg.study.reviewing import measured_record
from tests.files import contents
from tests.images import png, surface, write

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=sorted(path.parent.name for path in FIXTURES.glob("*/study.zip")))
def saved(request):
    return FIXTURES / request.param


@pytest.fixture
def folder(saved, tmp_path):
    shutil.unpack_archive(saved / "study.zip", tmp_path / "étude 研究")
    return tmp_path / "étude 研究"


def test_a_saved_study_gives_the_same_numbers(saved, folder):
    former = {
        "images.csv": pd.read_csv(saved / "images.csv").drop(columns="message"),
        **{name: pd.read_csv(folder / "export" / name) for name in ("cracks.csv", "specimens.csv")},
    }
    shutil.rmtree(folder / "export")
    Study(folder).export()
    for name, table in former.items():
        pd.testing.assert_frame_equal(pd.read_csv(folder / "export" / name)[table.columns], table, obj=name)


def test_a_saved_study_opens_whole(folder):
    study = Study(folder)
    results = study.export()
    assert results.strengths.strength_mpa.tolist() == [41.5, 43, 47]
    assert (study.design.fields, study.design.reference_mix) == ("random", "Control")
    assert study.reference_widths_mm == {"Bench SEM": 127}
    assert set(results.images.model) - {"", "user mask"} <= set(results.models)
    for row in results.images.itertuples():
        (original,) = (folder / "originals").glob(f"{row.sha256}.*")
        assert hashlib.sha256(original.read_bytes()).hexdigest() == row.sha256
        if row.status == "failed":
            assert row.message
            continue
        mask = np.asarray(Image.open(folder / "export" / row.mask))
        assert np.count_nonzero(mask) == row.crack_area_px
        assert results.overlay(row.file).startswith(b"\x89PNG")


def test_a_saved_study_takes_more_images(folder, tmp_path):
    before = Study(folder).images().set_index("file")
    images = write(tmp_path / "more", {"GF/cube9/a.png": png(surface())})
    assert main(["analyze", str(images), "--out", str(folder)]) == 0
    after = Study(folder).images().set_index("file").drop("GF/cube9/a.png")
    kept = ["mix", "specimen", "pixel_size_x_um", "left_out", "status"]
    pd.testing.assert_frame_equal(after[kept], before[kept])
    assert after.crack_area_px[after.model == "user mask"].tolist() == [781]


def test_masks_that_an_earlier_release_measured_are_measured_again_once(folder):
    study, totals = Study(folder), []
    images = len(study.images().query("status != 'failed'"))
    for _ in range(2):
        study.analyze(progress=lambda done, total: totals.append(total))
    assert totals == [images] * images


def test_saved_corrections_and_tracings_still_make_the_masks(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-2" / "study.zip", tmp_path)
    study = Study(tmp_path)
    before = study.results()
    assert sum(tile.traced_px is not None for each in before.rounds for tile in each.tiles) >= 3
    assert (before.images.corrected.any(), before.images.accepted.sum()) == (True, 1)
    for file in before.images.file[before.images.status != "failed"]:
        corrections.draw(study.store, measured_record(study.store, file), lambda mask: mask)  # measures anew
    areas = ["analysed_area_px", "crack_area_px", "crack_area_um2"]
    pd.testing.assert_frame_equal(study.images()[areas], before.images[areas])


def test_a_newer_study_is_refused_and_left_untouched(folder, tmp_path, capsys):
    with closing(sqlite3.connect(folder / "study.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    before = contents(folder)
    images = write(tmp_path / "more", {"a.png": png(surface())})
    for command in (["analyze", str(images), "--out", str(folder)], ["app", str(folder)]):
        assert main(command) == 2
        assert "newer cementseg" in capsys.readouterr().err
    assert contents(folder) == before


@pytest.mark.parametrize("card", sorted(FIXTURES.glob("*/card.json")), ids=lambda path: path.parent.name)
def test_a_saved_card_is_read_whole(card, tmp_path):
    write(tmp_path, {"card.json": card.read_bytes(), "model.onnx": b""})
    assert read_card(tmp_path).items() >= json.loads(card.read_bytes()).items()


def test_a_newer_model_is_refused_and_left_untouched(tmp_path):
    card = json.loads((FIXTURES / "format-1" / "card.json").read_bytes()) | {"format": 99}
    before = contents(write(tmp_path, {"card.json": json.dumps(card).encode(), "model.onnx": b"new"}))
    with pytest.raises(InputError, match="newer cementseg"):
        Model(tmp_path)
    assert contents(tmp_path) == before
