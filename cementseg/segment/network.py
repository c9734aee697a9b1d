"""The U-Net in torch, for training and for the GPU. Analysis on a CPU never imports this module."""

from collections import OrderedDict
from itertools import pairwise

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx.external_data_helper import uses_external_data
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from cementseg.micrograph import InputError
from cementseg.segment.card import Widths

BLOCKS = (3, 4, 6, 3)  # in the stages of a ResNet-50
_SKIPS = ("relu", "layer1", "layer2", "layer3")


def _convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Bottleneck(nn.Module):
    """torchvision's, with its names, but of any widths."""

    def __init__(self, inputs: int, inner: int, outputs: int, stride: int, first: bool):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(inputs, inner, 1, bias=False), nn.BatchNorm2d(inner)
        self.conv2, self.bn2 = nn.Conv2d(inner, inner, 3, stride, 1, bias=False), nn.BatchNorm2d(inner)
        self.conv3, self.bn3 = nn.Conv2d(inner, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = (
            nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
            if first
            else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_())).relu_()
        return self.bn3(self.conv3(inner)).add_(self.downsample(features)).relu_()


def _encoder(widths: Widths) -> nn.Sequential:
    """A ResNet-50 for one channel, without its classifier."""
    inputs = widths.stem_channels
    layers = OrderedDict(
        conv1=nn.Conv2d(1, inputs, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(inputs),
        relu=nn.ReLU(inplace=True),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    stages = zip(BLOCKS, widths.bottleneck_channels, widths.stage_channels, strict=True)
    for stage, (blocks, inner, outputs) in enumerate(stages, 1):
        layers[f"layer{stage}"] = nn.Sequential(
            _Bottleneck(inputs, inner, outputs, min(stage, 2), first=True),
            *(_Bottleneck(outputs, inner, outputs, 1, first=False) for _ in range(blocks - 1)),
        )
        inputs = outputs
    return nn.Sequential(layers)


class UNet(nn.Module):
    """From grey images, (n, 1, rows, columns) with sides that are multiples of 32, to crack logits.

    A decoder of four blocks ends at half size, and its head gives four pixels each.
    """

    def __init__(self, widths: Widths):
        super().__init__()
        self.encoder = nn.ModuleDict({"model": _encoder(widths)})
        decoder_channels, (deepest, *shallower) = widths.decoder_channels, widths.stage_channels[::-1]
        inputs, skips = (deepest, *decoder_channels), (*shallower, widths.stem_channels, 0)
        self._blocks = [
            nn.Sequential(
                OrderedDict(conv1=_convolution(below + skip, width), conv2=_convolution(width, width))
            )
            for below, skip, width in zip(inputs, skips, decoder_channels, strict=False)
        ]
        self.decoder = nn.ModuleDict({"blocks": nn.ModuleList(self._blocks)})
        spread = 2 ** (len(skips) - len(decoder_channels))
        head = nn.Conv2d(decoder_channels[-1], spread**2, 3, padding=1)
        head.register_parameter("bias", nn.Parameter(torch.full((spread**2,), -3.0)))  # cracks are rare
        self.segmentation_head = nn.Sequential(head, nn.PixelShuffle(spread) if spread > 1 else nn.Identity())

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for name, layer in self.encoder["model"].named_children():
            features = layer(features)
            if name in _SKIPS:
                skips.append(features)
        for block in self._blocks:
            # A fixed factor keeps shape arithmetic out of the exported graph, so all of it runs in 8 bits.
            with torch.autocast(features.device.type, enabled=False):  # which would widen it to float32
                features = nn.functional.interpolate(features, scale_factor=2.0)
            features = block(torch.cat([features, skips.pop()], 1) if skips else features)
        return self.segmentation_head(features)


def fold_batch_norm(network: nn.Module) -> nn.Module:
    """Merge each batch norm into the convolution before it, in place. Convolutions keep their names."""
    for parent in list(network.eval().modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
    return network.requires_grad_()  # torch makes the new biases constants


def read_back(model: bytes, widths: Widths) -> nn.Module:
    """The torch network, with batch norm folded, whose weights are those of an exported file."""
    try:
        graph = onnx.load_from_string(model).graph
    except DecodeError as error:
        raise InputError("it is damaged or incomplete") from error
    stored = {t.name: to_array(t) for t in graph.initializer if not uses_external_data(t)}
    network = fold_batch_norm(UNet(widths))
    weights = {}
    for name, expected in network.state_dict().items():
        values = stored.get(f"{name}_quantized")
        if values is None or values.shape != expected.shape:
            raise InputError(f"it has no {name} of shape {[*expected.shape]}, as its card says")
        step = stored.get(f"{name}_scale", stored.get(f"{name}_quantized_scale"))
        weights[name] = torch.from_numpy((values.T * step).T.astype(np.float32))
    network.load_state_dict(weights)
    return network
