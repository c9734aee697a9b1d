import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cementseg.cli import main
from cementseg.segment.model import Model
from cementseg.train import loop
from cementseg.train.batches import Batches
from cementseg.train.examples import Example, split
from cementseg.train.losses import crack_loss
from cementseg.train.recipes import RECIPES, Schedule
from tests.images import bar_mask, png, surface, write


def example(name="a", group="", known=None):
    grey = np.where(bar_mask(8, 100) > 0, 0, surface(len(name))).astype(np.uint8)
    return Example(
        name, grey, bar_mask(8, 100), np.ones(grey.shape, bool) if known is None else known, group=group
    )


@given(st.lists(st.sampled_from("ABCDEFG"), min_size=1), st.integers(0, 99))
def test_a_split_never_divides_a_specimen(groups, seed):
    parts = split([example(str(at), group) for at, group in enumerate(groups)], (0.2, 0.1), seed)
    assert parts[0]
    assert sum(map(len, parts)) == len(groups)
    if len(set(groups)) > 1:
        assert sum(len({e.group for e in part}) for part in parts) == len(set(groups))
    else:
        assert len(parts[1]) >= (len(groups) > 1)


@given(st.integers(0, 99), st.integers(1, 3))
def test_what_the_starting_model_learnt_from_is_never_held_out(seed, learnt):
    examples = [example("x" * at, "AABC"[at]) for at in range(4)]
    seen = {e.fingerprint for e in examples[1 : 1 + learnt]}
    held_out = {e.group for e in split(examples, (0.9,), seed, seen)[1]}
    assert held_out == [{"B", "C"}, {"C"}, set()][learnt - 1]


@given(st.integers(0, 99))
def test_the_image_held_out_is_one_that_can_tell_models_apart(seed):
    accepted, blank = replace(example("a"), as_found=True), replace(example("b"), target=0 * bar_mask(8, 100))
    assert [e.file for e in split([accepted, blank, example("c")], (0.2,), seed)[1]] == ["c"]


@pytest.mark.parametrize("name", RECIPES)
def test_batches_are_seeded_and_keep_labels_on_their_cracks(name):
    recipe = replace(RECIPES[name], simulated_share=0, batches=((6, 128),))
    batch = Batches([example()], recipe, 1)[5]
    assert np.array_equal(batch, Batches([example()], recipe, 1)[5])
    assert not np.array_equal(batch, Batches([example()], recipe, 2)[5])
    image, target, weight = np.moveaxis(batch, 1, 0)
    assert image[(target == 1) & (weight == 1)].mean() < image[(target == 0) & (weight == 1)].mean() - 1


def test_a_fixed_set_has_only_so_many_images():
    batches = Batches([example()], replace(RECIPES["paper-2"], fixed_set=10, batches=((10, 32),)), 0)
    assert len({crop.tobytes() for step in range(12) for crop in batches[step]}) == 7


def test_unlabelled_pixels_do_not_move_the_loss():
    logits = torch.zeros(1, 1, 4, 4, requires_grad=True)
    weight = torch.tensor([1.0, 1, 0, 0]).expand(1, 1, 4, 4)
    crack_loss(logits, torch.ones(1, 1, 4, 4), weight).backward()
    assert (logits.grad[..., :2] < 0).all()
    assert (logits.grad[..., 2:] == 0).all()


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    recipe = replace(RECIPES["adapt"], steps=45, decoder_rate=0.05, batches=((2, 32),))

    def fitted(name, report=lambda *_: None):
        torch.manual_seed(0)
        network = torch.nn.ModuleDict(
            {"encoder": torch.nn.Conv2d(1, 2, 3, padding=1), "head": torch.nn.Conv2d(2, 1, 1)}
        )
        network.forward = lambda image: network.head(network.encoder(image))
        progress = loop.fit(
            network,
            Batches([example()], recipe, 0),
            crack_loss,
            recipe,
            report=report,
            checkpoint=tmp_path / name,
        )
        return network.state_dict(), progress

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted("broken", interrupt)
    (resumed, _), (unbroken, progress) = fitted("broken"), fitted("whole")
    torch.testing.assert_close(resumed, unbroken)
    assert progress.curve[-1]["loss"] < progress.curve[0]["loss"]


def test_several_processes_make_the_same_batches():
    batches = Batches([example()], replace(RECIPES["general"], batches=((3, 64),)), 0)
    with warnings.catch_warnings(action="ignore"):  # there is no GPU to pin memory for
        for step, batch in zip(range(5, 9), loop._stream(batches, 5, parallel=True), strict=False):
            assert np.array_equal(batch, batches[step])


def test_train_command_writes_a_model_that_runs(tmp_path, capsys):
    write(tmp_path / "images", {f"{name}.png": png(example(name).grey) for name in ("1", "22")})
    write(tmp_path / "labels", {f"{name}.png": png(bar_mask(8, 100)) for name in ("1", "22")})
    arguments = [
        "train",
        *map(str, (tmp_path / "images", "--labels", tmp_path / "labels", "--out", tmp_path / "ours")),
    ]
    assert main([*arguments, "--minutes", "0.1"]) == 0
    assert {path.name for path in (tmp_path / "ours").iterdir()} == {
        "model.onnx",
        "card.json",
        "loss.csv",
        "loss.png",
    }
    card = json.loads((tmp_path / "ours" / "card.json").read_bytes())
    assert (card["name"], card["recipe"]["name"], card["images"]["learnt_from"]) == ("ours", "adapt", 2)
    assert len(card["check"]["images"]) == 1
    assert Model(tmp_path / "ours").probability(surface()).shape == (96, 128)
    assert main(["evaluate", *arguments[1:4], "--model", str(tmp_path / "ours")]) == 0
    assert "learnt from 2 of the 2 images" in capsys.readouterr().err
    assert main(arguments) == 2
    assert "already holds a model" in capsys.readouterr().err


def test_patience_slows_down_then_stops_with_the_best_weights():
    network, seen = torch.nn.Conv2d(1, 1, 1), []
    losses = iter([0.9, 0.5, 0.498, 0.6, 0.7, 0.1])

    def validate():
        seen.append(network.bias.item())
        return next(losses)

    schedule = Schedule(encoder_rate=0, decoder_rate=0.1, steps=100, check_every=2, patience=3)
    progress = loop.fit(
        network, Batches([example()], RECIPES["adapt"], 0), crack_loss, schedule, None, validate
    )
    assert (progress.step, network.bias.item()) == (10, seen[1])
    assert progress.rate_factor == pytest.approx((2 / 3) ** 2)
