import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cementseg.growth.arrival import ChangePoint, contradictions, cracks_in_time
from tests.growth.sequences import still_scene


def bars(lengths):
    """A crack 4 pixels wide, of each length in turn."""
    masks = np.zeros((len(lengths), 24, 120), bool)
    for mask, length in zip(masks, lengths, strict=True):
        mask[10:14, :length] = True
    return masks


def followed(truth, labelled, logits=None):
    logits = np.where(truth, 5, -5).astype(np.float32) if logits is None else logits
    labels, scene = {index: truth[index] for index in labelled}, still_scene(truth)
    closing, notes = contradictions(labels, scene, map(str, range(len(truth))))
    return list(cracks_in_time(logits.__getitem__, labels, scene, closing)), notes


@given(st.lists(st.floats(-4, 4), min_size=1, max_size=60))
def test_the_streamed_change_point_has_the_exact_moments(logits):
    change = ChangePoint(1)
    for value in logits:
        change.add(np.float32([value]))
    weights, steps = np.exp(-0.3 * np.cumsum([0, *logits])), np.arange(len(logits) + 1)
    mean = np.average(steps, weights=weights)
    assert change.time[0] == pytest.approx(mean, abs=0.01)
    assert change.variance[0] == pytest.approx(
        np.average((steps - mean) ** 2, weights=weights), rel=0.01, abs=0.01
    )


@given(st.integers(0, 1000), st.sampled_from([[19], [9, 19], [5, 12], [0, 19]]))
def test_whatever_the_network_says_cracks_stay_open_and_within_the_labels(seed, labelled):
    truth = bars(range(5, 105, 5))
    found, _ = followed(
        truth, labelled, np.random.default_rng(seed).normal(0, 4, truth.shape).astype(np.float32)
    )
    masks = np.array([frame.mask for frame in found])
    assert (masks[1:] >= masks[:-1]).all()
    assert (masks[labelled] == truth[labelled]).all()
    assert all(((frame.probability > 0.5) == frame.mask).all() for frame in found)


@pytest.mark.parametrize("labelled", [[9, 19], [19], [4, 9]])
def test_a_frame_that_the_network_misses_is_filled_in(labelled):
    truth = bars(range(5, 105, 5))
    logits = np.where(truth, 5, -5).astype(np.float32)
    logits[14] = -5
    found, notes = followed(truth, labelled, logits)
    lengths = np.array([frame.mask.sum() / 4 for frame in found])
    assert np.abs(np.delete(lengths - truth.sum((1, 2)) / 4, [13, 14])).max() <= 5  # one frame's advance
    assert lengths[14] >= 60
    assert notes == []


def test_a_network_that_draws_too_wide_is_trimmed():
    truth = bars([100] * 20)
    truth[15:, 9] = truth[15:, 14] = truth[15:, 10]
    logits = np.where(truth, 5, -5).astype(np.float32)
    logits[:15, 14, :100] = np.linspace(0.01, 1, 100)
    found, _ = followed(truth, [9, 19], logits)
    assert found[12].mask[14].sum() < 60 and found[12].mask[10:14, :100].all()


def test_labels_of_a_crack_that_closes_switch_time_off():
    truth = bars([0, 40, 80, 110, 80, 40, 10])
    found, (note,) = followed(truth, [2, 6])
    assert (np.array([frame.mask for frame in found]) == truth).all()
    assert "missing from the later 6. Everywhere" in note


def test_one_crack_that_closes_leaves_the_others_bound():
    truth = bars([20, 40, 60, 80, 100])
    truth[1:3, 2:4, 50:80] = True
    logits = np.where(truth, 5, -5).astype(np.float32)
    logits[3, 10:14, :40] = -5
    found, (note,) = followed(truth, [2, 4], logits)
    assert [frame.mask[2, 60] for frame in found] == [False, True, True, False, False]
    assert found[3].mask[10:14, :40].all()
    assert "There, cracks may close" in note


def test_the_edges_of_a_widening_crack_keep_their_own_time():
    truth = bars([100] * 30)
    truth[22:, 9] = truth[22:, 14] = truth[22:, 10]
    logits = np.where(truth, 5, -5).astype(np.float32)
    logits[9, 10:14, :10] = -0.4  # a faint stretch, which lifts all logits
    found, _ = followed(truth, [9, 29], logits)
    assert np.array_equal([frame.mask for frame in found], truth)
