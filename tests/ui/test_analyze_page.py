import time
from pathlib import Path

import pytest

from cementseg import Study
from cementseg.ui.text import plain
from tests.images import png, rows, surface, tiff
from tests.ui.pages import opened_script

APP = Path(__file__).parents[2] / "app.py"


def opened():
    return opened_script(APP)


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def upload(page, files):
    page.file_uploader[0].set_value([(name, data, "application/octet-stream") for name, data in files]).run()
    assert not page.exception


def eventually(check):
    for _ in range(600):
        if check():
            return True
        time.sleep(0.1)
    return False


def test_upload_analyze_and_export(tmp_path):
    page = opened()
    labelled(page.selectbox, "Mix of the next").select("GF+MS")
    upload(page, [("001.tif", tiff(surface(1), 0.5)), ("001.tif", tiff(surface(2), 0.5))])
    upload(page, [("sheet.csv", b"file,specimen\n001.tif,A\n001 (2).tif,B\n")])
    labelled(page.button, "Analyze 2 images").click().run()
    table = tmp_path / "study/export/images.csv"
    assert eventually(table.exists)
    found = [(row["file"], row["mix"], row["specimen"], row["status"]) for row in rows(table)]
    assert found == [("001.tif", "GF+MS", "A", "ok"), ("001 (2).tif", "GF+MS", "B", "ok")]
    assert len(opened().image) == 2


def test_a_change_to_many_images_reaches_the_export(study):
    page = opened()
    labelled(page.text_input, "Images whose").input("gf/cube").run()
    labelled(page.text_input, "Condition").input("loaded")
    labelled(page.button, "Set for 4 images").click().run()
    expected = [""] * 3 + ["loaded"] * 4
    assert eventually(
        lambda: [row["condition"] for row in rows(study.folder / "export/images.csv")] == expected
    )


@pytest.mark.parametrize(("typed", "sizes"), [("250 nm", [0.25, 0.5]), ("0.25", [0, 0.5])])
def test_a_pixel_size_for_many_needs_a_unit_and_spares_known_scales(tmp_path, typed, sizes):
    page = opened()
    upload(page, [("a.png", png(surface(1))), ("b.tif", tiff(surface(2), 0.5))])
    Study(tmp_path / "study").analyze()
    labelled(page.text_input, "Pixel size").input(typed)
    labelled(page.button, "Set for 2 images").click().run()
    assert Study(tmp_path / "study").images().pixel_size_x_um.fillna(0).tolist() == sizes
    assert len(page.error) == (not sizes[0])


def test_removal_asks_first(study):
    labelled(opened().button, "Remove 7 images").click().run()
    assert len(study.images()) == 7


def test_a_folder_that_is_no_study_is_refused(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "thesis.txt").write_text("words")
    assert "not a study" in opened().error[0].value


def test_text_stays_text():
    assert plain("**a** <b> [x](y)") == r"\*\*a\*\* \<b\> \[x\]\(y\)"
