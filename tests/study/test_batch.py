import io
import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile

import cementseg
from cementseg import Model, Study, bands, machine
from cementseg.read import captions
from cementseg.read.sources import uploaded_images
from cementseg.study import analysis, threads
from cementseg.study.intake import add_images
from cementseg.study.threads import workers_for
from tests.images import png, surface, write

GB = 10**9


@pytest.fixture
def darkness(monkeypatch):
    """In place of the network: dark pixels are crack. Its strips are as tall as no band is."""

    def strips(self, grey, sample):
        for top in range(0, len(grey), 100):
            yield top, ~grey[top : top + 100] * sample[top : top + 100]

    monkeypatch.setattr(Model, "probability_strips", strips)


def mosaic(side):
    """A 16-bit tiled BigTIFF with a forked crack from edge to edge and one apart, and their mask."""
    mask = np.zeros((side, side), np.uint8)
    cv2.line(mask, (20, 0), (side - 60, side), 255, 7)
    cv2.line(mask, (side // 2 - 20, side // 2), (10, side - 30), 255, 3)
    cv2.line(mask, (side - 90, 15), (side - 10, 140), 255, 4)
    grey = np.where(mask, 5, surface(0, mask.shape) // 2 + 130).astype(np.uint16)
    file = io.BytesIO()
    tifffile.imwrite(file, 3000 + 7 * grey, tile=(64, 64), compression="zlib", bigtiff=True)
    return file.getvalue(), mask


@pytest.mark.parametrize("own_masks", [False, True])
def test_an_image_in_pieces_gives_the_row_that_it_gives_whole(tmp_path, monkeypatch, darkness, own_masks):
    data, mask = mosaic(400)
    images = write(tmp_path / "images", {"section.tif": data})
    masks = write(tmp_path / "masks", {"section.png": png(mask)}) if own_masks else None
    whole = cementseg.analyze(images, tmp_path / "whole", masks=masks, pixel_size="1um").results
    monkeypatch.setattr(bands, "BAND_PIXELS", 32 * 400)
    pieced = cementseg.analyze(images, tmp_path / "pieced", masks=masks, pixel_size="1um").results
    assert pieced.images.equals(whole.images)
    assert pieced.cracks.equals(whole.cracks)
    assert pieced.preview("section.tif") == whole.preview("section.tif")
    assert pieced.cracks.branch_points.tolist() == [1, 0]
    np.testing.assert_array_equal(cv2.imread(tmp_path / "pieced/export/masks/section.tif.png", 0), mask)


def test_a_mosaic_is_held_in_full_only_once(tmp_path, monkeypatch, darkness):
    side = 2400
    study = cementseg.analyze(write(tmp_path / "images", {"a.tif": mosaic(200)[0]}), tmp_path / "study").study
    add_images(study.store, uploaded_images({"section.tif": mosaic(side)[0]}))
    monkeypatch.setattr(bands, "BAND_PIXELS", 32 * side)
    monkeypatch.setattr(captions, "_MOST_PIXELS", side**2 // 64)
    monkeypatch.setattr(analysis, "THUMBNAIL_SIDE", 200)
    model = Model()
    tracemalloc.start()
    try:
        study.analyze(model)
        assert tracemalloc.get_traced_memory()[1] < 2.2 * side**2
    finally:
        tracemalloc.stop()
    assert study.images().crack_count.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("megapixels", "cores", "free_gb", "workers"),
    [
        (0.8, 2, 8, 3),
        (0.8, 64, 256, 16),
        (12, 8, 4, 3),
        (50, 2, 16, 2),
        (100, 2, 16, 1),
        (400, 2, 64, 1),
        (400, 8, 1, 1),
        (0, 4, 8, 5),
    ],
)
def test_workers_fit_the_cores_and_the_memory(megapixels, cores, free_gb, workers):
    assert workers_for(int(megapixels * 1e6), cores, free_gb * GB) == workers


@pytest.mark.parametrize(("images", "network_threads"), [(1, 4), (3, 2), (9, 1)])
def test_cores_without_an_image_go_to_the_network(tmp_path, monkeypatch, darkness, images, network_threads):
    opened = []
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    monkeypatch.setattr(Model, "open", lambda self, threads: opened.append(threads))
    folder = write(tmp_path / "images", {f"{seed}.png": png(surface(seed)) for seed in range(images)})
    for _ in range(2):  # the second run has no need of the network
        cementseg.analyze(folder, tmp_path / "study")
    assert opened == [network_threads]


def test_a_container_s_limits_count(tmp_path, monkeypatch):
    monkeypatch.setattr(
        machine, "_GROUP", write(tmp_path, {"cpu.max": b"50000 100000\n", "memory.max": b"4096\n"})
    )
    assert (machine.usable_cores(), machine.free_bytes()) == (1, 4096)
    write(tmp_path, {"cpu.max": b"max 100000\n", "memory.max": b"max\n"})
    assert machine.free_bytes() > 4096


def test_a_stopped_run_keeps_what_was_finished_and_starts_little_more(tmp_path, monkeypatch, darkness):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    folder = write(tmp_path / "images", {f"{seed}.png": png(surface(seed)) for seed in range(20)})

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cementseg.analyze(folder, tmp_path / "study", progress=stop)
    assert 14 <= (Study(tmp_path / "study").images().status == "pending").sum() < 20
    assert len(list((tmp_path / "study/thumbnails").iterdir())) <= 6


@pytest.mark.parametrize("shape", [(1, 1), (80, 90)])
def test_a_blank_image_fails_and_does_not_count_as_uncracked(tmp_path, shape):
    folder = write(tmp_path / "images", {"a.png": png(np.full(shape, 90, np.uint8))})
    (row,) = cementseg.analyze(folder, tmp_path / "study").images.itertuples()
    assert (row.status, row.message[:11]) == ("failed", "It is blank")
