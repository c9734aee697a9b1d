import cv2
import numpy as np
import pytest

from cementseg.growth.front import advances, speeds_by_frame, typical_speed

EVEN = range(1000)


def ray(speed, degrees, both_ways=False):
    """The arrival map of a straight crack that starts in the middle."""
    heading = np.exp(1j * np.radians(degrees))
    rows, columns = np.indices((401, 401)) - 200
    place = (columns + 1j * rows) / heading
    on_crack = (abs(place.imag) < 2) & (abs(place.real) < 190) & (both_ways | (place.real > 0))
    return np.where(on_crack, 3 + np.ceil(abs(place.real) / speed), np.nan).astype(np.float32)


@pytest.mark.parametrize("speed", [0.2, 2.5, 20])
@pytest.mark.parametrize("degrees", [0, 22, 45, 100])
def test_a_tip_has_its_speed_in_any_direction(speed, degrees):
    assert typical_speed(advances(ray(speed, degrees), EVEN)) == pytest.approx(speed, rel=0.05)


def test_missing_frames_do_not_quicken_a_tip():
    ticks = [tick for tick in EVEN if tick % 4 != 3]
    arrival = ray(3, 22)
    arrival[arrival > 0] = np.searchsorted(ticks, arrival[arrival > 0])
    assert typical_speed(advances(arrival, ticks)) == pytest.approx(3, rel=0.03)


def test_two_tips_do_not_count_as_twice_the_speed():
    assert typical_speed(advances(ray(3, 30, both_ways=True), EVEN)) == pytest.approx(3, rel=0.03)


def test_oblong_pixels_count_by_direction():
    assert typical_speed(advances(ray(3, 90), EVEN), x_size=1, y_size=2) == pytest.approx(6, rel=0.03)


def test_there_is_a_speed_only_while_a_tip_advances():
    speeds = speeds_by_frame(advances(ray(5, 0), EVEN), 60)
    assert speeds[10:35] == pytest.approx(5, rel=0.05)
    assert np.isnan(speeds[:3]).all() and np.isnan(speeds[45:]).all()


@pytest.mark.parametrize("radius", [0, 40])
def test_no_crack_or_one_that_comes_at_once_has_no_speed(radius):
    ring = cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), radius, bool(radius), 3)
    assert np.isnan(typical_speed(advances(np.where(ring, 7, np.nan).astype(np.float32), EVEN)))
