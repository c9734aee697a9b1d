import numpy as np

from cementseg.locations import DEFAULT_MODEL
from cementseg.segment.card import read_card, widths_of
from cementseg.segment.normalise import input_levels
from cementseg.segment.runtime import has_gpu, on_cpu, on_gpu
from cementseg.train.simulate import Field, simulate


def test_the_float16_network_of_the_gpu_finds_what_the_8_bit_one_finds():
    """Without a GPU, the same code runs on the CPU."""
    grey = simulate(Field((160, 160), crack_width_px=8, cracks=1, clutter=False), 3).grey
    image, weights = input_levels(grey)[grey], (DEFAULT_MODEL / "model.onnx").read_bytes()
    in_8_bits = on_cpu(weights)(image) > 0
    in_16_bits = on_gpu(weights, widths_of(read_card()), "cuda" if has_gpu() else "cpu")(image) > 0
    assert np.count_nonzero(in_8_bits != in_16_bits) < 0.05 * in_8_bits.sum()
