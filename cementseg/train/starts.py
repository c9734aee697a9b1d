"""The networks that training starts from."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from cementseg.micrograph import InputError
from cementseg.segment.card import WEIGHTS, Widths, read_card, widths_of
from cementseg.segment.network import UNet, read_back

_IMAGENET = "timm/resnet50.tv_in1k"  # torchvision's weights, as safetensors


def from_imagenet(widths: Widths) -> nn.Module:
    """The encoder's weights are fetched from huggingface.co, once."""
    try:
        weights = load_file(hf_hub_download(_IMAGENET, "model.safetensors"))
    except OSError as error:
        raise InputError(
            "This recipe needs the ImageNet weights from huggingface.co once, and could not get them "
            f"({error}). The adapt recipe needs no download."
        ) from error
    weights["conv1.weight"] = weights["conv1.weight"].sum(
        1, keepdim=True
    )  # grey is red, green and blue alike
    network = UNet(widths)
    network.encoder["model"].load_state_dict({k: v for k, v in weights.items() if not k.startswith("fc.")})
    return network


def from_model(folder: Path) -> nn.Module:
    """It has no batch norms, which were folded for the export."""
    widths = widths_of(read_card(folder))
    try:
        return read_back((folder / WEIGHTS).read_bytes(), widths)
    except InputError as error:
        raise InputError(f"{folder / WEIGHTS} cannot be used: {error}. Copy it again.") from error
