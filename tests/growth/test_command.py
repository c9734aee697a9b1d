import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from streamlit.testing.v1 import AppTest

import cementseg
from cementseg.cli import main
from cementseg.locations import ROOT
from cementseg.micrograph import InputError
from cementseg.png import grey_png, mask_png
from cementseg.study.sequence import changing, draw_labels, growth_of, saved_sequence
from cementseg.study.sequence_intake import add_frames, set_labels, set_units
from tests.growth.sequences import SMALL, recorded
from tests.images import surface, tiff, write

QUICK = ["--steps=100", "--pooling=1"]


def growth(frames, labels, out, *options):
    return main(["growth", str(frames), f"--labels={labels}", f"--out={out}", *QUICK, *options])


def exported(study, column):
    paths = pd.read_csv(study / "export/frames.csv")[column]
    return np.array([cv2.imread(str(study / "export" / path), cv2.IMREAD_UNCHANGED) for path in paths])


def page_of(study, monkeypatch):
    monkeypatch.setenv("CEMENTSEG_HOME", str(study.parent / "home"))
    monkeypatch.setenv("CEMENTSEG_STUDY", str(study))
    return AppTest.from_file(str(ROOT / "pages/growth.py"), default_timeout=120).run()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("growth")
    frames, labels, truth = recorded(folder, SMALL, [7, 15])
    options = ["--pixel-size=10um", "--frame-interval=2min", "--save-probabilities"]
    assert growth(frames, labels, folder / "study", *options) == 0
    return folder / "study", truth


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "study")


def test_a_drifting_recording_gives_its_area_and_speed(finished):
    study, truth = finished
    table, masks = pd.read_csv(study / "export/frames.csv"), exported(study, "mask")
    assert list(table.file) == [f"f_{number}.png" for number in range(1, 17)]
    assert list(table.time_s) == list(range(0, 16 * 120, 120))
    assert list(table.crack_area_um2) == list((masks == 255).sum((1, 2)) * 100)
    assert table.crack_area_px[5:].to_numpy() == pytest.approx(truth[5:].sum((1, 2)), rel=0.15)
    assert table.front_speed_m_per_s.median() == pytest.approx(SMALL.speed_px * 10e-6 / 120, rel=0.15)
    probabilities = exported(study, "probability")
    assert probabilities.dtype == np.uint16 and ((probabilities > 32767) == (masks > 0)).all()
    assert np.nanmax(tifffile.imread(study / "export/growth/arrival.tif")) == 16
    assert "Time of arrival" in (study / "export/report.html").read_text("utf-8")


def test_a_deep_colour_stack_with_an_old_crack_and_no_units(tmp_path):
    frames, labels, truth = recorded(tmp_path, replace(SMALL, head_start=0.4, drift_px=0), [7, 15])
    greys = [cv2.imread(str(frames / f"f_{number}.png")) for number in range(1, 17)]
    tifffile.imwrite(tmp_path / "stack.tif", np.uint16(greys) * 100 + 5000, photometric="rgb")
    found = cementseg.track_growth(
        tmp_path / "stack.tif", tmp_path / "study", labels=labels, steps=150, pooling=1
    )
    table = found.frames
    assert table.crack_area_px[0] == pytest.approx(truth[0].sum(), rel=0.3)
    assert table.crack_area_px.is_monotonic_increasing
    assert table[["time_s", "crack_area_um2", "crack_length_um", "front_speed_m_per_s"]].isna().all(axis=None)
    assert set(table.probability) == {""} and table.label[found.next_to_label] == ""


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"frames/f_3.png": grey_png(np.zeros((50, 60), np.uint8))}, [], "f_3.png is 60 × 50 pixels"),
        ({"frames/f_3.png": b"junk"}, [], "Frame f_3.png: The file is not an image"),
        ({"labels/f_9.png": mask_png(np.eye(96, 128) > 0)}, [], "f_9.png matches no frame"),
        ({"labels/f_4.png": mask_png(np.eye(50) > 0)}, [], "The mask is 50 × 50 pixels"),
        ({"labels/f_4.png": mask_png(np.eye(96, 128) > 1)}, [], "No label holds a crack"),
        ({"empty/notes.txt": b""}, ["--labels=empty"], "No frame has a label"),
        ({"small.png": grey_png(np.zeros((50, 60), np.uint8))}, ["--background=small.png"], "differ in size"),
        ({}, ["--split=intval"], "needs two labelled frames"),
        ({}, ["--frame-interval=5"], "no frame interval"),
        ({}, ["--filters=9999"], "--filters must be from 4 to 128"),
        ({}, ["--pretrained=frames"], "holds no trained network"),
    ],
)
def test_a_wrong_call_names_its_cause(tmp_path, monkeypatch, capsys, files, options, message):
    frames, labels, _ = recorded(tmp_path, replace(SMALL, frames=4), [3])
    monkeypatch.chdir(write(tmp_path, files))
    assert growth(frames, labels, tmp_path / "study", *options) == 2
    assert message in capsys.readouterr().err


def test_zips_may_wrap_frames_and_labels_in_folders(tmp_path):
    recorded(tmp_path, replace(SMALL, frames=4), [3])
    frames, labels = (
        Path(shutil.make_archive(tmp_path / name[0], "zip", tmp_path, name)) for name in ("frames", "labels")
    )
    store = cementseg.Study(tmp_path / "study").store
    add_frames(store, frames)
    set_labels(store, labels)
    assert list(saved_sequence(store).labels) == ["f_4.png"]


def test_missing_frames_keep_the_others_at_their_times(tmp_path, finished):
    frames, labels, _ = recorded(tmp_path, SMALL, [7, 15])
    for number in (4, 10, 11):
        (frames / f"f_{number}.png").unlink()
    found = cementseg.track_growth(
        frames,
        tmp_path / "study",
        labels=labels,
        frame_interval="1s",
        steps=1,
        pooling=1,
        pretrained=finished[0],
    )
    assert list(found.frames.time_s) == [0, 1, 2, 4, 5, 6, 7, 8, 11, 12, 13, 14, 15]
    assert found.front_speed_px_per_frame == pytest.approx(SMALL.speed_px, rel=0.1)


@pytest.mark.parametrize("background", ["background1.png", "before/1.png"])
def test_a_background_among_the_frames_is_never_taken_for_one(tmp_path, background):
    frames, _, _ = recorded(tmp_path, replace(SMALL, frames=4), [])
    write(frames, {background: (frames / "f_1.png").read_bytes()})
    store = cementseg.Study(tmp_path / "study").store
    with pytest.raises(InputError, match=f"{background}: not named as the frames are"):
        add_frames(store, frames)
    add_frames(store, frames, [frames / background.partition("/")[0]])
    assert len(saved_sequence(store).names) == 4


def test_frames_of_two_magnifications_are_refused(tmp_path):
    write(tmp_path / "frames", {"1.tif": tiff(surface(1), 0.5), "2.tif": tiff(surface(2), 0.25)})
    with pytest.raises(InputError, match="differ in magnification"):
        add_frames(cementseg.Study(tmp_path / "study").store, tmp_path / "frames")


def test_a_refused_zip_of_the_studys_own_stack_does_not_delete_it(tmp_path):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/stack.tif", np.array([surface(at) for at in range(5)]))
    store = cementseg.Study(tmp_path / "study").store
    add_frames(store, tmp_path / "in")
    with pytest.raises(InputError, match="a stack of frames itself"):
        add_frames(store, Path(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in")))
    assert (saved_sequence(store).frames(store)[4] == surface(4)).all()


def test_labels_can_be_added_one_at_a_time(tmp_path):
    frames, labels, _ = recorded(tmp_path, replace(SMALL, frames=4), [1, 3])
    store = cementseg.Study(tmp_path / "study").store
    add_frames(store, frames)
    for label in sorted(labels.iterdir()):
        set_labels(store, label, add=True)
    assert list(saved_sequence(store).labels) == ["f_2.png", "f_4.png"]


def test_a_failed_run_on_more_frames_keeps_the_results_and_calls_them_outdated(study, tmp_path):
    frames, labels, _ = recorded(tmp_path, SMALL, [7, 15])
    shutil.copy(frames / "f_16.png", frames / "f_17.png")
    assert growth(frames, labels / "absent", study) == 2
    assert len(exported(study, "mask")) == 16
    assert "Run it again" in growth_of(cementseg.Study(study).store).notes[0]


def test_results_that_were_saved_without_times_are_evenly_spaced(study):
    store = cementseg.Study(study).store
    with changing(store) as sequence:
        del sequence.outcome["ticks"]
    assert list(growth_of(store).frames.time_s) == list(range(0, 16 * 120, 120))


def test_another_sequence_does_not_replace_the_results(study, tmp_path, capsys):
    frames, labels, _ = recorded(tmp_path, replace(SMALL, frames=4, seed=1), [3])
    assert growth(frames, labels, study) == 2
    assert "holds another sequence" in capsys.readouterr().err
    assert len(exported(study, "mask")) == 16


def test_a_drawn_label_outdates_the_results_until_the_study_is_run_again(study, finished, monkeypatch):
    store = cementseg.Study(study).store
    draw_labels(store, {"f_4.png": finished[1][3]})
    assert "Run it again" in growth_of(store).notes[0]
    again = cementseg.track_growth(study, study, steps=5, pooling=1, pretrained=finished[0], time=False)
    assert again.frames.label[3] == "drawn" and again.interval_s == 120
    assert not any("Run it again" in note for note in again.notes)
    assert not (study / "export/growth/probabilities").exists()
    assert [toggle.value for toggle in page_of(study, monkeypatch).toggle[:2]] == [False, True]


def test_a_scale_typed_on_the_page_reaches_the_export(study, monkeypatch):
    page = page_of(study, monkeypatch)
    page.text_input[0].set_value("20 µm").run()
    table = pd.read_csv(study / "export/frames.csv")
    assert not page.exception and not page.error
    assert list(table.crack_area_um2) == list(table.crack_area_px * 400)


def test_a_pixel_size_serves_only_frames_without_a_scale_unless_it_is_typed(tmp_path):
    store = cementseg.Study(tmp_path / "study").store
    add_frames(store, write(tmp_path / "frames", {f"{at}.tif": tiff(surface(at), 0.5) for at in (1, 2)}))
    assert "keep their own" in set_units(store, "2um", overrule=False)[0]
    assert saved_sequence(store).scale["x_um"] == 0.5
    set_units(store, "2um")
    assert saved_sequence(store).scale["x_um"] == 2
