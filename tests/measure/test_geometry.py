import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.geometry import SHAPES, Shape, draw, errors, path, ray
from cementseg import bands
from cementseg.measure import depth, measure
from cementseg.micrograph import InputError, Scale, sample_region

UNIT = Scale(1, 1)


def boxes(*spans, shape=(300, 400)):
    """A mask that is True in each (x0, y0, x1, y1)."""
    return ~sample_region(shape, spans)


def only_crack(mask, scale=UNIT, sample=None):
    (crack,) = measure(mask, scale, sample).cracks.itertuples()
    return crack


@st.composite
def blotchy_masks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    noise = rng.random((draw(st.integers(1, 70)), draw(st.integers(1, 70))))
    smooth = ndimage.gaussian_filter(noise, draw(st.sampled_from([0, 0.7, 2, 4])))
    return smooth >= np.quantile(smooth, draw(st.sampled_from([0, 0.1, 0.4, 0.6, 0.9])))


@pytest.mark.parametrize("name", SHAPES)
def test_drawn_shapes_are_within_the_targets(name):
    table = errors(SHAPES[name], (3, 4, 9, 40), (4, 22.5, 52, 101, 163))
    assert table[~(table.length_ok & table.width_ok & table.branch_points_ok)].empty


@pytest.mark.parametrize("aspect", [0.5, 0.8, 1.3, 3])
@pytest.mark.parametrize("name", ["line", "quarter circle", "half circle", "ring", "L", "T"])
def test_oblong_pixels(name, aspect):
    table = errors(SHAPES[name], (12, 25), (4, 37, 101), aspect)
    assert table[~(table.length_ok & table.width_ok & table.branch_points_ok)].empty


@pytest.mark.parametrize("opening", [40, 75, 105, 135, 160])
def test_a_corner_keeps_its_length(opening):
    table = errors(Shape(path(0.5, 0, ray(opening))), (4, 20), (10, 52))
    assert table[~(table.length_ok & table.width_ok & table.branch_points_ok)].empty


@pytest.mark.parametrize("radius", [20, 30, 50])
def test_a_small_ring_gains_no_corners(radius):
    y, x = np.ogrid[-60:60, -60:60]
    crack = only_crack(np.abs(np.hypot(x - 0.3, y - 0.1) - radius) < 4.5)
    assert crack.length_um == pytest.approx(2 * np.pi * radius, rel=0.01)


@pytest.mark.parametrize("width", [4, 12, 30])
def test_round_ends_count_to_their_tips(width):
    ends = [(50, 50), (290, 150)]  # 260 px apart
    flat = Image.new("1", (400, 300))
    ImageDraw.Draw(flat).line(ends, 1, width)
    capped = cv2.line(np.zeros((300, 400), np.uint8), *ends, 1, width)
    assert only_crack(np.array(flat)).length_um == pytest.approx(260, rel=0.01)
    assert only_crack(capped > 0).length_um == pytest.approx(260 + width, rel=0.01)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 11, 40])
def test_a_level_bar_is_exact(width):
    crack = only_crack(boxes((50, 100, 350, 100 + width)), Scale(0.5, 0.5))
    assert crack.area_um2 == 300 * width / 4
    assert crack.length_um == pytest.approx(150, abs=0.25)
    assert (crack.mean_width_um, crack.max_width_um) == pytest.approx((width / 2, width / 2), rel=0.01)
    assert (crack.orientation_deg, crack.branch_points, crack.touches_edge) == (0, 0, False)
    assert crack.tortuosity == pytest.approx(1, abs=0.001)


def test_a_single_pixel_is_a_crack():
    crack = only_crack(boxes((7, 9, 8, 10)), Scale(2, 3))
    assert (crack.area_um2, crack.length_um, crack.mean_width_um) == pytest.approx((6, 3, 2))
    assert (crack.x_px, crack.y_px, crack.orientation_deg, crack.tortuosity) == (7, 9, 90, 1)


def test_a_diagonal_hairline_is_one_crack():
    crack = only_crack(np.eye(100, dtype=bool))
    assert (crack.length_um, crack.mean_width_um) == pytest.approx((100 * 2**0.5, 0.5**0.5), rel=0.01)
    assert crack.orientation_deg == 135


@pytest.mark.parametrize("aspect", [1, 2])
@pytest.mark.parametrize("degrees", [10, 30, 90, 140])
def test_orientation_is_anticlockwise_as_seen(degrees, aspect):
    geometry = measure(draw(SHAPES["line"], 12, degrees, aspect)[0], Scale(1, aspect))
    assert geometry.cracks.orientation_deg[0] == pytest.approx(degrees, abs=0.5)
    assert geometry.orientations.set_index("orientation_deg").length_um.idxmax() == degrees


def test_tortuosity_is_path_over_chord():
    assert only_crack(draw(SHAPES["half circle"], 5, 20)[0]).tortuosity == pytest.approx(np.pi / 2, rel=0.02)
    assert only_crack(draw(SHAPES["Y"], 5, 20)[0]).tortuosity == pytest.approx(1, abs=0.01)
    assert np.isnan(only_crack(draw(SHAPES["ring"], 5, 20)[0]).tortuosity)


def test_widths_share_out_the_length():
    geometry = measure(boxes((0, 100, 300, 104), (300, 96, 400, 108)), UNIT)
    thin = geometry.widths.width_um < 8
    assert geometry.widths.length_um[thin].sum() == pytest.approx(300, abs=6)
    assert geometry.totals["mean_width_um"] == pytest.approx(6, rel=0.01)
    assert geometry.totals["max_width_um"] == pytest.approx(12, rel=0.03)


def test_a_crossing_is_no_wider_than_its_cracks():
    assert only_crack(draw(SHAPES["cross at 90°"], 20, 10)[0]).max_width_um == pytest.approx(20, abs=1)


def test_a_grid_has_a_branch_point_at_each_crossing():
    rows = [(0, y, 400, y + 6) for y in range(20, 300, 40)]
    columns = [(x, 0, x + 6, 300) for x in range(20, 400, 40)]
    crack = only_crack(boxes(*rows, *columns))
    assert crack.branch_points == 70
    assert (crack.length_um, crack.mean_width_um) == pytest.approx((7 * 400 + 10 * 300, 6), rel=0.01)


def test_bumps_and_pinholes_add_no_length():
    mask = boxes((0, 100, 400, 130), *((x, 92, x + 3, 100) for x in range(20, 380, 37)))
    mask[112:115, 30:380:41] = False
    crack = only_crack(mask)
    assert (crack.length_um, crack.branch_points) == (pytest.approx(400, rel=0.02), 0)


@pytest.mark.parametrize("width", [8, 20])
def test_a_mask_speckled_by_a_noisy_threshold_keeps_its_length_and_width(width):
    mask = boxes((0, 100, 400, 100 + width)) & (np.random.default_rng(0).random((300, 400)) > 0.15)
    totals = measure(mask, UNIT).totals
    assert totals["crack_length_um"] == pytest.approx(400, rel=0.03)
    assert totals["mean_width_um"] == pytest.approx(width, abs=0.7)


def test_a_hairline_off_a_wide_crack_is_a_branch():
    crack = only_crack(boxes((0, 40, 400, 120), (200, 120, 202, 220)))
    assert crack.branch_points == 1
    assert (crack.length_um, crack.max_width_um) == pytest.approx((400 + 140, 80), rel=0.02)


def test_a_crack_400_px_wide():
    y, x = np.ogrid[:1100, :1600]
    crack = only_crack(np.abs(0.96 * (y - 550) - 0.28 * (x - 800)) < 200)
    assert (crack.length_um, crack.mean_width_um) == pytest.approx((1600 / 0.96, 400), rel=0.02)


def test_a_data_bar_is_an_edge():
    sample = sample_region((300, 400), ((0, 250, 400, 300),))
    mask = boxes((50, 20, 55, 250), (100, 20, 105, 249), (395, 30, 400, 90))
    assert measure(mask, UNIT, sample).cracks.touches_edge.tolist() == [True, False, True]
    assert measure(mask, UNIT).cracks.touches_edge.tolist() == [False, False, True]


def test_a_crack_cut_by_a_data_bar_measures_as_if_the_image_ended_there():
    mask = draw(SHAPES["line"], 20, 35)[0]
    sample = sample_region(mask.shape, ((0, 140, 999, 999),))
    assert only_crack(mask & sample, sample=sample) == only_crack(mask[:140])


def test_an_empty_mask_gives_empty_tables_of_the_usual_types():
    empty, usual = measure(boxes(), UNIT), measure(boxes((5, 5, 90, 9)), UNIT)
    for table in ("cracks", "widths", "orientations"):
        pd.testing.assert_frame_equal(getattr(empty, table), getattr(usual, table).iloc[:0])
    assert list(empty.totals.values()) == pytest.approx([0, 0, np.nan, np.nan, 0], nan_ok=True)
    empty.cracks["file"] = ""
    assert "file" not in measure(boxes(), UNIT).cracks


def test_a_mask_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="one channel"):
        measure(np.ones((4, 4, 3), bool), UNIT)
    with pytest.raises(InputError, match="same rows"):
        measure(np.ones((4, 4), bool), UNIT, np.ones((4, 5), bool))


def test_memory_order_and_255_make_no_difference():
    mask = draw(SHAPES["Y"], 6, 10)[0]
    assert only_crack(np.asfortranarray(mask * np.uint8(255))) == only_crack(mask)


@given(blotchy_masks(), st.sampled_from([1, 0.3, 1.2, 2, 9]))
def test_every_crack_is_measured_and_the_tables_agree(mask, aspect):
    geometry = measure(mask, Scale(1, aspect))
    cracks, totals = geometry.cracks, geometry.totals
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    assert labels[cracks.y_px, cracks.x_px].tolist() == cracks.crack.tolist() == list(range(1, count + 1))
    np.testing.assert_allclose(cracks.area_um2, np.bincount(labels.ravel())[1:] * aspect)
    assert np.isfinite(cracks.drop(columns="tortuosity").to_numpy(float)).all()
    assert (cracks.length_um * cracks.mean_width_um >= cracks.area_um2 * (1 - 1e-9)).all()
    assert (cracks.mean_width_um <= cracks.max_width_um).all()
    assert cracks.orientation_deg.between(0, 180, inclusive="left").all()
    for table in (cracks, geometry.widths, geometry.orientations):
        assert (table.length_um > 0).all()
        assert table.length_um.sum() == pytest.approx(totals["crack_length_um"])
    widths = geometry.widths
    assert np.average(widths.width_um, weights=widths.length_um) == pytest.approx(totals["mean_width_um"])
    assert widths.width_um.max() <= totals["max_width_um"] * (1 + 1e-9)


@given(blotchy_masks(), st.sampled_from([1, 0.4, 1.5]), st.floats(1e-4, 1e4))
def test_results_are_proportional_to_the_scale(mask, aspect, size):
    unit, scaled = measure(mask, Scale(1, aspect)), measure(mask, Scale(size, size * aspect))
    for name in ("cracks", "widths", "orientations"):
        for column, values in getattr(unit, name).items():
            power = {"um": 1, "um2": 2}.get(column.split("_")[-1], 0)
            np.testing.assert_allclose(getattr(scaled, name)[column], values * size**power, rtol=1e-12)


def test_real_outlines_measure_the_same_when_turned(shared_data):
    files = sorted((shared_data / "deepcrack" / "tune" / "masks").glob("*.png"))[::4]
    masks = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) > 127 for file in files]
    upright, turned = (
        pd.DataFrame(measure(np.rot90(mask, turns), UNIT).totals for mask in masks) for turns in (0, 1)
    )
    for column in ("crack_length_um", "mean_width_um"):
        assert (turned[column] / upright[column] - 1).abs().median() < 0.01


@given(blotchy_masks(), st.sampled_from([0.3, 1, 1.2, 2]), st.sampled_from([1, 200, 1000]))
def test_a_mask_in_bands_measures_as_it_does_whole(mask, aspect, band_pixels):
    sample = sample_region(mask.shape, ((5, 10, 30, 20),))
    whole = measure(mask & sample, Scale(1, aspect), sample)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bands, "BAND_PIXELS", band_pixels)
        patch.setattr(depth, "_FIRST_MARGIN", 1)
        pieced = measure(bands.packed(mask.shape, [mask & sample]), Scale(1, aspect), sample)
    pd.testing.assert_frame_equal(pieced.cracks, whole.cracks)
    pd.testing.assert_frame_equal(pieced.widths, whole.widths)
