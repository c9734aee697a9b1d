import numpy as np
import pytest
import torch

from cementseg.micrograph import InputError
from cementseg.segment.card import Widths
from cementseg.segment.network import UNet, fold_batch_norm, read_back
from cementseg.train.export import export
from cementseg.train.imitation import Imitation, shortfall
from cementseg.train.losses import imitation_loss
from cementseg.train.prune import pruned
from cementseg.train.recipes import RECIPES
from tests.images import surface
from tests.train.test_training import example

NARROW = Widths(4, (3, 4, 5, 6), (7, 8, 9, 10), (6, 5, 4, 3))
WIDE = Widths(8, (6, 8, 10, 12), (14, 16, 18, 20), (12, 10, 8, 6))
BATCHES = np.random.default_rng(0).normal(size=(2, 3, 1, 128, 128)).astype(np.float32)


def small_network():
    torch.manual_seed(0)
    network = UNet(NARROW)
    for norm in network.modules():
        norm.momentum = 1  # so that one batch sets the statistics, and every channel is alive
    network(torch.tensor(BATCHES[0]))
    return fold_batch_norm(network)


def doubled(network):
    """The same function with every channel twice."""
    wide, weights = fold_batch_norm(UNet(WIDE)), network.state_dict()
    for name, expected in wide.state_dict().items():
        for axis in range(min(expected.ndim, 2)):
            if expected.shape[axis] > weights[name].shape[axis]:
                weights[name] = weights[name].repeat_interleave(2, axis) / (1 + axis)
    wide.load_state_dict(weights)
    return wide


def test_pruning_away_copies_of_channels_changes_nothing(monkeypatch):
    monkeypatch.setattr("cementseg.train.prune._RIDGE", 1e-6)
    network, image = small_network(), torch.tensor(BATCHES[0])
    narrow = pruned(doubled(network), WIDE, NARROW, BATCHES)
    with torch.no_grad():
        assert (narrow(image) - network(image)).abs().mean() < 0.02 * network(image).std()


def test_a_network_cannot_be_pruned_wider():
    with pytest.raises(InputError, match="narrows"):
        pruned(small_network(), NARROW, WIDE, BATCHES)


def test_a_narrow_network_is_read_back_from_its_file():
    network = small_network()
    again = read_back(export(network, BATCHES[0, :, 0]), NARROW)
    torch.testing.assert_close(again.state_dict(), network.state_dict(), rtol=0, atol=0.1)
    assert all(weight.requires_grad for weight in again.parameters())


def test_the_teachers_answer_lies_as_the_crop_does():
    batch = Imitation([example()], RECIPES["prune"], 0, [surface()], lambda image: 3 * image)[3]
    assert np.array_equal(batch[:, 1], 3 * batch[:, 0])


def test_imitation_asks_for_no_more_than_the_teacher_can_say():
    taught = torch.tensor([-8.0, -1, 0, 8]).expand(1, 1, 1, 4)
    losses = [
        float(imitation_loss(torch.tensor(logits).expand_as(taught), taught, torch.ones_like(taught)))
        for logits in ([-20.0, -1, 0, 12], [-8.0, -1, 1, 8], [20.0, -1, 0, 8])
    ]
    assert losses[0] == pytest.approx(0, abs=1e-6)
    assert 0 < losses[1] < losses[2]


def test_a_network_that_marks_too_little_is_raised_by_its_shortfall():
    batches = np.repeat(BATCHES, 3, axis=2)
    assert shortfall(lambda image: image - 0.3, batches) == pytest.approx(0.3, abs=0.001)
