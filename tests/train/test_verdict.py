import pytest

from cementseg.train.verdict import verdict


@pytest.mark.parametrize(
    ("dice", "error", "marked", "better"),
    [
        (0.7, 0.1, 9, True),
        (0.5, 0.25, 9, False),
        (0.48, 0.1, 9, True),
        (0.4, 0.1, 9, False),
        (0.7, 0.6, 9, False),
        (0, None, 3, True),
        (0, None, 30, False),
    ],
)
def test_better_is_a_gain_in_overlap_or_area_at_little_cost_to_the_other(dice, error, marked, better):
    before = {"dice": 0.5, "mean_area_error": error and 0.3, "predicted_area_px": 10}
    after = {"dice": dice, "mean_area_error": error, "predicted_area_px": marked}
    assert verdict(before, after, [])["better"] is better
