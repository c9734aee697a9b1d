import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import InputError
from cementseg.segment.coarse import crack_logits
from cementseg.segment.coarse.regions import has_two_faces, is_deep, is_socket
from cementseg.segment.model import Model
from cementseg.segment.normalise import input_levels, to_input
from cementseg.segment.tiling import run_tiled
from cementseg.study.analysis import SENSITIVITY_SHIFT
from cementseg.train.simulate import Field, simulate
from tests.images import surface

SCENE = simulate(Field((256, 320), pixel_um=0.4, crack_width_px=8, cracks=1, clutter=False), seed=3)


@pytest.fixture(scope="module")
def model():
    return Model()


@given(st.integers(1, 1500), st.integers(1, 1500), st.sampled_from([448, 512, 640]))
def test_tiles_leave_no_seams(rows, columns, tile):
    def network(image):
        assert image.size <= tile**2
        assert image.shape[0] % 32 == image.shape[1] % 32 == 0
        return cv2.blur(image, (41, 41), borderType=cv2.BORDER_CONSTANT)

    image = np.random.default_rng(0).random((rows, columns), np.float32)
    whole = cv2.blur(image, (41, 41), borderType=cv2.BORDER_CONSTANT)
    assert np.abs(run_tiled(network, image, tile) - whole).max() < 1e-5


def test_brightness_and_contrast_do_not_reach_the_network():
    dim = np.random.default_rng(0).integers(0, 120, (64, 64), np.uint8)
    inputs = [to_input(grey, input_levels(grey)) for grey in (dim, 2 * dim + 10)]
    np.testing.assert_allclose(*inputs, atol=1e-6)


def test_what_is_not_sample_has_no_say(model):
    sample = np.ones(SCENE.grey.shape, bool)
    sample[200:], sample[20:40, 20:90] = False, False
    black, white = (
        model.probability(np.where(sample, SCENE.grey, level), sample) for level in np.uint8([0, 255])
    )
    assert np.array_equal(black, white)
    assert black[sample].any()
    assert not black[~sample].any()


def test_the_shipped_model_finds_a_simulated_crack(model):
    found = model.mask(model.probability(SCENE.grey))
    assert 2 * (found & SCENE.mask).sum() / (found.sum() + SCENE.mask.sum()) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (5, 700), (33, 65)])
def test_any_size_and_no_crack_in_a_blank(model, shape):
    mask = model.mask(model.probability(np.full(shape, 90, np.uint8)))
    assert mask.shape == shape
    assert not mask.any()


def test_no_crack_in_plain_texture(model):
    assert not model.mask(model.probability(surface(shape=(200, 200)))).any()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.onnx", lambda data: data[:1000], "damaged"),
        ("model.onnx", lambda data: b"", "damaged"),
        ("card.json", lambda data: b"[", "not a model card"),
        ("card.json", lambda data: json.dumps(json.loads(data) | {"format": 99}).encode(), "newer"),
        ("card.json", lambda data: json.dumps(json.loads(data) | {"threshold": 5}).encode(), "threshold"),
    ],
)
def test_a_broken_model_folder_is_named(tmp_path, name, change, message):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        Model(folder).open()


def sees_up_to_30_px(image):
    """A stand-in network that marks dark things no wider than 30 pixels."""
    dark = (image < -1).astype(np.uint8)
    too_wide = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((31, 31), np.uint8))
    return np.where(dark > too_wide, 5, -5).astype(np.float32)


@pytest.mark.parametrize("width", [4, 60, 160, 400])
def test_coarse_passes_add_cracks_of_any_width(width):
    rows, columns = np.indices((768, 1024))
    image = np.float32(-2) * (np.abs(columns - 500.3 - 25 * np.sin(rows / 45)) < width / 2)
    assert (crack_logits(sees_up_to_30_px, image) > 0).sum() == pytest.approx(768 * width, rel=0.05)


@pytest.mark.parametrize("width", [26, 60, 160])
def test_a_straight_wide_band_is_a_socket_but_a_lower_threshold_finds_it(width):
    rows, columns = np.indices((768, 1024))
    logits = crack_logits(sees_up_to_30_px, np.float32(-2) * (np.abs(columns - 400 - 0.2 * rows) < width / 2))
    assert (logits > 0).sum() < 0.02 * 768 * width
    assert (1 / (1 + np.exp(-logits)) > 0.5 - SENSITIVITY_SHIFT).sum() == pytest.approx(768 * width, rel=0.05)


def test_the_ground_along_an_edge_is_no_crack_but_a_crack_in_a_dark_phase_is():
    image, logits = np.zeros((512, 640), np.float32), np.full((512, 640), -5, np.float32)
    image[:, :200], image[300:304] = -1.2, -2
    logits[50:250, 185:200] = logits[300:304] = 5
    found = crack_logits(lambda view: logits.copy() if view.shape == image.shape else 0 * view - 5, image) > 0
    assert np.array_equal(found, image == -2)


def test_coarse_passes_add_no_round_void():
    image = cv2.circle(np.zeros((768, 1024), np.float32), (500, 400), 100, -2, -1)
    assert (crack_logits(sees_up_to_30_px, image) > 0).sum() < 0.3 * np.pi * 100**2


def test_a_socket_has_straight_edges_and_a_wandering_crack_has_not():
    rows, columns = np.indices((480, 640))
    wander = np.cumsum(np.random.default_rng(0).normal(0, 3, 640))
    for sway, straight in ((0, True), (wander, False)):
        band = np.abs(rows - 100 - 0.3 * columns - sway) < 40
        assert is_socket(band[::8, ::8].copy(), np.float32(-2) * band) == straight


@pytest.mark.parametrize(
    ("columns", "depth", "opening"),
    [(slice(30, 60), 1.5, True), (slice(0, 30), 1.5, False), (slice(30, 60), 0.3, False)],
    ids=["crack", "beyond the specimen", "shading"],
)
def test_a_wide_crack_is_dark_and_has_two_faces(columns, depth, opening):
    region = np.zeros((96, 128), bool)
    region[:, columns] = True
    assert (is_deep(region, np.float32(-depth) * region) and has_two_faces(region)) is opening


def test_blocks_give_what_the_whole_image_gives(monkeypatch):
    grey = np.full((900, 1400), 150, np.uint8)
    cv2.polylines(
        grey, [np.int32([*((x, 300 + 60 * np.sin(x / 60)) for x in range(0, 1410, 10))])], False, 10, 60
    )
    cv2.line(grey, (690, 0), (720, 899), 10, 4)
    model = Model()
    monkeypatch.setattr(model, "open", lambda: sees_up_to_30_px)
    whole = model.mask(model.probability(grey))
    monkeypatch.setattr("cementseg.segment.model.BLOCK", (832, 256))
    in_blocks = model.mask(model.probability(grey))
    assert (whole != in_blocks).sum() < 0.01 * whole.sum()
    assert whole.sum() == pytest.approx((grey < 50).sum(), rel=0.03)


def test_a_doubtful_piece_counts_only_where_it_joins_a_sure_one():
    logits = np.full((32, 32), -5, np.float32)
    logits[4, :20], logits[4, 0], logits[20, :20] = 1, 4, 1
    found = crack_logits(lambda image: logits.copy(), np.zeros((32, 32), np.float32))
    assert (found[4, :20] > 0).all()
    assert ((found[20, :20] < 0) & (found[20, :20] > -0.8)).all()  # the threshold sensitivity still sees it
