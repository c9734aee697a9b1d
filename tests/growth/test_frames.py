import json

import av
import cv2
import numpy as np
import pytest
import tifffile

from cementseg.growth.drift import follow, reach, shift
from cementseg.growth.frames import Frames, names_within
from cementseg.growth.labels import frame_labels
from cementseg.growth.scene import in_light_of
from cementseg.growth.timing import parse_interval_s
from cementseg.growth.video import video_writer
from cementseg.micrograph import InputError
from cementseg.png import mask_png
from tests.images import write

NAMES = [f"clip_{number:04d}" for number in range(1, 13)]


def texture(side=200):
    return 100 + 90 * cv2.GaussianBlur(
        np.random.default_rng(0).standard_normal((side, side), np.float32), (0, 0), 2
    )


def within(path):
    return Frames(names_within(path), [path])


def test_a_16_bit_stack_keeps_its_values_and_loses_its_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.b.tif") as stack:
        for level in (1000, 30000, 60000):
            stack.write(np.full((40, 50), level, np.uint16))
        stack.write(np.zeros((8, 8), np.uint8), subfiletype=1)
    frames = within(tmp_path / "a.b.tif")
    assert frames.names == ["a_b_0001", "a_b_0002", "a_b_0003"]
    assert [frame.mean() for frame in frames.read(1)] == [30000, 60000]


def test_a_written_video_of_odd_size_is_read_back(tmp_path):
    with video_writer(tmp_path / "clip.webm", 10) as add:
        for level in range(12):
            add(np.full((41, 67, 3), 20 * level, np.uint8))
    frames = within(tmp_path / "clip.webm")
    assert frames.names == NAMES
    assert frames[7].shape == (41, 67)
    assert [frame.mean() for frame in frames.read()] == pytest.approx(range(0, 240, 20), abs=3)


def test_a_deep_video_keeps_its_depth(tmp_path):
    with av.open(str(tmp_path / "deep.mkv"), "w") as video:
        stream = video.add_stream("ffv1", 10, width=48, height=40, pix_fmt="gray16le")
        for level in (1000, 1001):
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((40, 48), level, np.uint16), "gray16le"))
            )
        video.mux(stream.encode())
    assert [frame.mean() for frame in within(tmp_path / "deep.mkv").read()] == [1000, 1001]


@pytest.mark.parametrize("content", [b"", b"not a video", b"ffconcat version 1.0\nfile other.mp4\n"])
def test_what_is_no_video_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="damaged or of an unknown kind"):
        names_within(write(tmp_path, {"clip.mp4": content}) / "clip.mp4")


def test_drift_and_a_jolt_are_found_under_changing_light():
    places = [(0, 0), (0.6, -1.2), (2.5, -2), (25, 18), (26, 18.5)]
    frames = [
        cv2.warpAffine(texture(300), shift(x - 40, y - 40)[:2], (200, 200)) * (1 + at / 5)
        for at, (x, y) in enumerate(places)
    ]
    for move, place in zip(follow(frames, np.ones((200, 200), bool)), places, strict=True):
        assert reach(move @ np.linalg.inv(shift(*place)), (200, 200)) < 0.3


def test_a_blank_surface_has_no_known_drift():
    assert list(follow([np.ones((64, 64), np.float32)] * 2, np.ones((64, 64), bool)))[1] is None


def test_light_is_matched_and_the_crack_is_kept():
    background = texture()
    frame = background * np.linspace(0.7, 1.1, 200, dtype=np.float32)
    frame[100:104] *= 0.3
    ratio = in_light_of(background, frame) / background
    assert ratio[:90] == pytest.approx(1, abs=0.04)
    assert ratio[100:104] == pytest.approx(0.3, abs=0.02)


def labelled(folder, files, numbered=True):
    write(folder, {f"{name}.png": mask_png(np.eye(40, dtype=bool)) for name in files})
    return sorted(NAMES.index(name) + 1 for name in frame_labels(folder, NAMES, (40, 40), numbered)[0])


@pytest.mark.parametrize(
    ("files", "frames"),
    [
        (["run2_frame_7", "012_mask"], [7, 12]),
        (["frame7_cam2"], [7]),
        (["7_v2", "12_v2"], [7, 12]),
        (["2024_7"], [7]),
        (["f0", "f6", "f11"], [1, 7, 12]),
        (["clip_0011"], [11]),
    ],
)
def test_labels_of_a_video_go_by_their_number(tmp_path, files, frames):
    assert labelled(tmp_path, files) == frames


@pytest.mark.parametrize(("name", "numbered"), [("007_v2", True), ("13", True), ("end", True), ("7", False)])
def test_a_label_that_matches_no_frame_is_named(tmp_path, name, numbered):
    with pytest.raises(InputError, match=f"The label {name}.png matches no frame"):
        labelled(tmp_path, [name, "clip_0002"], numbered)


def test_labels_that_may_count_from_0_are_refused(tmp_path):
    with pytest.raises(InputError, match="last frame if they count from 0"):
        labelled(tmp_path, ["frame_000005", "frame_000011"])


def test_the_blank_masks_of_a_whole_export_are_no_labels(tmp_path):
    write(tmp_path, {f"{name}.png": mask_png(np.eye(40) > 1) for name in NAMES})
    assert labelled(tmp_path, ["clip_0006", "clip_0012"]) == [6, 12]


def test_frames_that_an_export_only_lists_are_not_taken_as_crack_free(tmp_path):
    box = {
        "shape_attributes": {"name": "polygon", "all_points_x": [0, 30, 30, 0], "all_points_y": [5, 5, 9, 9]}
    }
    files = ["a_1.png", "a_2.png", "a_3.png"]
    export = {name: {"filename": name, "size": 1, "regions": [box] * (name == "a_3.png")} for name in files}
    write(tmp_path, {"via.json": json.dumps(export).encode()})
    masks, notes = frame_labels(tmp_path / "via.json", files, (40, 40), numbered=False)
    assert ({name: mask.sum() for name, mask in masks.items()}, notes) == ({"a_3.png": 120}, [])


@pytest.mark.parametrize(
    ("text", "seconds"), [("0.5us", 5e-7), ("0,5 µs", 5e-7), ("2 min", 120), ("1h", 3600), ("25fps", 0.04)]
)
def test_intervals(text, seconds):
    assert parse_interval_s(text) == seconds


@pytest.mark.parametrize("text", ["5", "0s", "-1s", "5 m", "soon", "1e999s"])
def test_an_interval_needs_a_size_and_a_unit(text):
    with pytest.raises(InputError):
        parse_interval_s(text)
