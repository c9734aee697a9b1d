import pytest

from cementseg import track_growth
from cementseg.growth.numbering import in_order, ticks_of
from cementseg.growth.simulate import Recording
from cementseg.micrograph import InputError
from cementseg.png import grey_png, mask_png
from tests.images import write


def files(stems):
    return [f"{stem}.png" for stem in stems.split()]


@pytest.mark.parametrize(
    "stems",
    [
        "f_2 f_10 f_11",
        "t_0.25 t_0.5 t_1 t_1.5",
        "s2.8 s2.9 s2.10",
        "10min 30min 1h 2h 1d",
        "IMG_9998 IMG_9999 IMG_0001",
        "0_start 1 2 3 4_end",
        "f_1_cam2 f_2_cam2 f_3_cam2",
    ],
)
def test_order(stems):
    assert in_order(sorted(files(stems), reverse=True)) == files(stems)


@pytest.mark.parametrize(
    "stems", ["a b c", "day1/1 day1/2 day2/1 day2/2", "2024-01-31 2024-02-01 2024-02-02"]
)
def test_other_names_keep_their_natural_order_and_are_evenly_spaced(stems):
    assert in_order(files(stems)) == files(stems)
    assert ticks_of(files(stems)) == (list(range(len(files(stems)))), [])


@pytest.mark.parametrize(
    ("stems", "message"),
    [
        ("1 2 3 ruler", "ruler.png: not named as the frames are"),
        ("f_1 f_1_mask f_2 f_2_mask", "are the same frame"),
        ("01-02-2024 30-01-2024 31-01-2024", "day first or month first"),
    ],
)
def test_what_has_no_sure_order_is_refused(stems, message):
    with pytest.raises(InputError, match=message):
        in_order(files(stems))


@pytest.mark.parametrize(
    ("stems", "ticks", "note"),
    [
        ("f_0 f_10 f_20", [0, 1, 2], ""),
        ("t1000 t2003 t2998 t4001", [0, 1, 2, 3], ""),
        ("f_1_x500 f_2_x500 f_3_x500 f_6_x500", [0, 1, 2, 5], "allow for 2 missing"),
        ("f_10 f_20 f_30 f_50 f_60", [0, 1, 2, 4, 5], "from f_30.png to f_50.png"),
        ("0h 30min 1h 2h 8h", [0, 1, 2, 4, 16], "that from 0h.png to 30min.png"),
        ("1050 1055 1100 1105", [0, 1, 2, 3], "evenly spaced"),
        ("20240130 20240131 20240201 20240202", [0, 1, 2, 3], "evenly spaced"),
        ("IMG_12 IMG_15 IMG_22 IMG_23", [0, 1, 2, 3], "evenly spaced"),
    ],
)
def test_times(stems, ticks, note):
    found, notes = ticks_of(files(stems))
    assert found == ticks
    assert note in notes[0] if note else not notes


@pytest.mark.parametrize(
    ("stems", "interval", "times"),
    [
        ("0h 30min 1h 8h", "1h", [0, 1800, 3600, 28800]),
        ("0h 30min 1h 8h", None, [0, 1800, 3600, 28800]),
        ("f_1 f_2 f_3 f_6", "2s", [0, 2, 4, 10]),
    ],
)
def test_a_given_interval_does_not_stretch_the_times_in_the_names(tmp_path, stems, interval, times):
    greys, masks = zip(*Recording((64, 96), 4), strict=True)
    frames = write(tmp_path / "frames", dict(zip(files(stems), map(grey_png, greys), strict=True)))
    labels = write(tmp_path / "labels", {files(stems)[-1]: mask_png(masks[-1])})
    growth = track_growth(frames, tmp_path / "study", labels=labels, steps=2, frame_interval=interval)
    assert growth.frames.time_s.tolist() == times
