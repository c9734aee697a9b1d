import numpy as np
import pytest
import torch

from cementseg.growth import learn
from cementseg.growth.crops import Crops, _crack_spots
from cementseg.growth.network import _blocks
from cementseg.growth.recipes import RECIPES
from cementseg.micrograph import InputError

TINY_PAPER = RECIPES["paper"].changed(filters=4, pooling=1, crops=1)


def example(cracked=True):
    target = np.zeros((40, 50), np.float32)
    target[18:23] = cracked
    return np.dstack([-3 * target, 0 * target, target, 1 + 0 * target])


@pytest.mark.parametrize("inputs", [("frame",), ("difference", "background"), None])
@pytest.mark.parametrize("recipe", [RECIPES["quick"], TINY_PAPER.changed(filters=40, layers=2)])
def test_any_network_gives_a_logit_for_each_pixel(recipe, inputs):
    network = learn.new_network(recipe.changed(inputs=inputs), 0)
    logits = learn.crack_logits(network, np.zeros((2, 37, 51), np.float32))
    assert logits.shape == (37, 51) and np.isfinite(logits).all()


def test_tiles_give_what_the_whole_frame_gives(monkeypatch):
    network = learn.new_network(RECIPES["quick"].changed(pooling=1), 0)
    pair = np.random.default_rng(0).standard_normal((2, 150, 170), np.float32)
    whole = learn.crack_logits(network, pair)
    monkeypatch.setattr(learn, "_TILE_FEATURES", 17_000)
    assert learn.crack_logits(network, pair) == pytest.approx(whole, abs=0.02)


def test_blocks_are_in_the_order_that_saved_networks_have():
    layers = torch.rand(2, 3, 4, 6)
    assert torch.equal(_blocks(layers, 2), torch.pixel_unshuffle(layers, 2))


def test_a_short_thin_crack_gets_most_crops():
    target = np.zeros((100, 200), np.float32)
    target[20:25], target[70:72, :50] = 1, 1
    assert (_crack_spots(target, 0) // 200 >= 70).mean() > 0.6


def test_the_target_is_turned_with_the_frame():
    for frame, background, target, weight in Crops([example()], TINY_PAPER.changed(crops=8), 0)[0]:
        assert np.corrcoef((background - frame).ravel(), target.ravel())[0, 1] > 0.999
        assert weight.max() == pytest.approx(1)


@pytest.mark.parametrize(
    ("split", "expected"),
    [("combval", ("abf0", "abf0")), ("intval", ("f0", "ab0")), ("finval", ("ab0", "f0"))],
)
def test_splits(split, expected):
    assert tuple(map("".join, learn.split("abf0", TINY_PAPER.changed(split=split)))) == expected


def test_the_papers_recipe_stops_early():
    network = learn.new_network(TINY_PAPER.changed(steps=5000, check_every=5, decoder_rate=0.03), 0)
    progress = learn.learn(network, [example(), example(False)], 0, None, lambda *_: None)
    assert progress.step < 300 and progress.rate_factor < 1
    assert learn.agreement(network, [example()])[0] > 0.9


def test_pretrained_weights_must_fit():
    weights = learn.weights_of(learn.new_network(TINY_PAPER, 0))
    assert learn.weights_of(learn.new_network(TINY_PAPER, 1, weights)) == weights
    with pytest.raises(InputError, match="another shape"):
        learn.new_network(RECIPES["quick"], 0, weights)
