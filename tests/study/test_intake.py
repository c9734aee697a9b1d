import cv2
import numpy as np
import pandas as pd
import pytest

import cementseg
from cementseg.compare import compare
from cementseg.study.copies import fingerprint
from tests.images import bar_mask, png, surface, tiff, write
from tests.read.layouts import draw, saved, texture

LENGTHS = {"Control": (100, 105, 95), "GF": (50, 55, 45), "GF+MS": (20, 22, 24)}
SHAPE = (192, 256)


def jpeg(grey, factor=1):
    small = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


@pytest.fixture
def add(tmp_path):
    """Adds {file: (bytes, mask)} to the input folder and measures all that it holds."""

    def run(files=None, sheet=None, **options):
        for name, (content, mask) in (files or {}).items():
            write(tmp_path, {f"images/{name}": content, f"masks/{name}.png": png(mask)})
        if sheet:
            options["samples"] = write(tmp_path, {"sheet.csv": sheet.encode()}) / "sheet.csv"
        return cementseg.analyze(tmp_path / "images", tmp_path / "study", masks=tmp_path / "masks", **options)

    return run


def three_mixes():
    """The picture of GF/cube1 has the seed 50."""
    return {
        f"{mix}/cube{at}/a.png": (png(surface(px, SHAPE)), bar_mask(4, px, SHAPE))
        for mix, lengths in LENGTHS.items()
        for at, px in enumerate(lengths, 1)
    }


def test_a_specimen_under_two_names_is_one_replicate(add):
    files = three_mixes() | {"GF/Cube 03/b.png": (png(surface(7, SHAPE)), bar_mask(4, 45, SHAPE))}
    study = add(files, "file,specimen\nGF/cube1/a.png,S1\nGF/cube3/a.png,3").study
    assert sorted(study.images().query("mix == 'GF'").specimen) == ["Cube 03", "Cube 03", "S1", "cube2"]


def test_an_image_of_no_specimen_is_no_further_replicate(add):
    loose = {
        f"{name}.png": (png(surface(seed, SHAPE)), bar_mask(4, 200, SHAPE))
        for seed, name in enumerate(["GF/loose", "GF/28d/a", "Slag/cube2/a", "Slag/loose"])
    }
    images = add(three_mixes() | loose | {"GF/best.png": three_mixes()["GF/cube1/a.png"]}).study.images()
    assert images.set_index("file").specimen[list(loose)].tolist() == ["", "1", "cube2", "cube2"]
    comparison = compare(images)
    (gf,) = comparison.mixes.query("mix == 'GF' and condition == ''").itertuples()
    assert (gf.specimens, gf.shared_images, gf.crack_area_px) == (3, 0, 4 * (50 + 55 + 45))
    assert any("want of a specimen: 1 image, such as GF/loose.png" in said for said in comparison.cautions)


def test_a_mask_beside_its_image_is_no_field(add):
    names = ["GF/a-mask.png", "GF/a.png", "GF/b_mask.png"]
    study = add({name: (png(surface(at)), bar_mask()) for at, name in enumerate(names)}).study
    assert study.images().left_out.tolist() == ["by its name, a mask or overlay of GF/a.png", "", ""]
    study.edit({names[0]: {"left_out": ""}})
    assert study.images().left_out.tolist() == ["", "", ""]


def test_typing_one_specimen_leaves_the_others_as_they_were_shown(add):
    study = add({f"GF/{n}.png": (png(surface(n)), bar_mask()) for n in range(3)}).study
    study.edit({"GF/1.png": {"specimen": "2"}, "GF/2.png": {"specimen": "3"}})
    assert study.images().specimen.tolist() == ["1", "2", "3"]


def verdicts(comparison):
    return comparison.comparisons.query("headline and primary").verdict.tolist()


@pytest.mark.parametrize("content", [png, jpeg])
@pytest.mark.parametrize(
    ("place", "withheld"), [("GF/cube4", [True, False, True]), ("Control/cube1", [True, True, True])]
)
def test_a_picture_in_two_specimens_withholds_the_verdicts_of_their_mixes(add, content, place, withheld):
    copy = f"{place}/other.{'png' if content is png else 'jpg'}"
    outcome = add(
        three_mixes() | {copy: (content(surface(50, SHAPE)), bar_mask(4, 50, SHAPE))}, pixel_size="1um"
    )
    comparison = outcome.results.comparison
    assert verdicts(comparison) == ["not enough data" if gone else "lower" for gone in withheld]
    assert np.isnan(comparison.mixes.set_index("mix").crack_area_fraction_ci_low["GF"])
    assert "one picture counts in two specimens" in " ".join(comparison.findings)
    assert copy in " ".join(comparison.cautions)

    outcome.study.edit({copy: {"left_out": "copied by mistake"}})
    assert verdicts(outcome.study.results().comparison) == ["lower"] * 3


def test_a_table_of_the_first_format_tells_copies_by_their_hash(add, tmp_path):
    files = three_mixes()
    add(files | {"GF/cube4/a.png": files["GF/cube1/a.png"]}, pixel_size="1um")
    images = pd.read_csv(tmp_path / "study/export/images.csv")
    for table in (images, images.drop(columns="same_as")):
        assert verdicts(compare(table)) == ["not enough data", "lower", "not enough data"]


def test_a_copy_saved_smaller_under_another_name_counts_once_in_its_specimen(add):
    grey = surface(1, SHAPE)
    files = {
        "GF/field.tif": (tiff(grey, 1), bar_mask(4, 50, SHAPE)),
        "GF/for the slides.jpg": (jpeg(grey, 0.5), bar_mask(2, 25)),
    }
    outcome = add(files)
    assert outcome.images.left_out.tolist() == ["", "copy of GF/field.tif"]
    assert outcome.results.comparison.mixes.crack_area_px.tolist() == [200]


def test_a_series_and_a_field_imaged_again_are_no_copies(add):
    names = ["GF/7d/cube1/a_1.png", "GF/7d/cube1/a_2.png", "GF/28d/cube1/b.png"]
    images = add({name: (png(surface(1) + at), bar_mask()) for at, name in enumerate(names)}).images
    assert set(images.left_out) == set(images.same_as) == {""}


def test_cubes_on_one_bench_are_no_copies(add):
    files = {}
    for cube in (1, 2):
        photo = surface(0, SHAPE) // 4
        photo[40:152, 56:200] = 170 + surface(cube, (112, 144)) // 8
        files[f"GF/cube{cube}/photo.png"] = png(photo), bar_mask(shape=SHAPE)
    assert set(add(files).images.same_as) == {""}


def test_a_blank_middle_has_no_texture_to_match():
    assert len(fingerprint(np.full(SHAPE, 128, np.uint8))) == len(fingerprint(surface())) / 2


def strengths(outcome):
    return sorted(map(tuple, outcome.results.strengths.to_numpy().tolist()))


@pytest.mark.parametrize("image_row", ["", "GF/28d/b.png,GF,28 d,\n"])
def test_strengths_replace_only_those_of_their_mix_and_condition(add, image_row):
    files = {"GF/7d/a.png": (png(surface(1)), bar_mask()), "GF/28d/b.png": (png(surface(2)), bar_mask())}
    header = "file,mix,condition,strength_mpa\n"
    add(files, f"{header},GF,7 d,30\n,GF,7 d,32\n,GF,28 days,1\n,Control,28 d,40\n")
    found = strengths(add(sheet=f"{header}{image_row},gf,28d,45\n"))
    assert [(mix, mpa) for mix, _, mpa in found] == [("Control", 40), ("GF", 45), ("GF", 30), ("GF", 32)]


def test_a_sheet_of_one_mixs_strengths_leaves_the_other_mixes(add):
    add({f"{mix}/a.png": (png(surface(len(mix))), bar_mask()) for mix in ("GF", "Control")})
    add(sheet="mix,strength_mpa\nControl,40\n")
    assert strengths(add(sheet="mix,strength_mpa\nGF,45\n")) == [("Control", "", 40), ("GF", "", 45)]


def test_a_name_gives_no_scale_where_bar_and_magnification_contradict_each_other(add):
    files = {}
    for name, printed, rows in (("GF_x1000_1.png", "x1,000", 0), ("GF_x50_2.png", "x50", 300)):
        pixels = draw(texture(900, 800)[rows : rows + 600], lines=("15.0 kV", printed)).pixels
        files[name] = saved(pixels), bar_mask(shape=pixels.shape)
    outcome = add(files)
    images = outcome.images.set_index("file")
    assert images.pixel_size_x_um["GF_x1000_1.png"] == pytest.approx(0.16, rel=0.01)
    assert images.status["GF_x50_2.png"] == "no scale"
    outcome.study.set_reference_width("", 128)
    assert outcome.study.images().set_index("file").status["GF_x50_2.png"] == "no scale"
