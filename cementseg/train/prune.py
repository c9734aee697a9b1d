"""Narrowing a trained network, by keeping the channels from which the others can best be worked out.

This is an interpolative decomposition (Chee et al. 2022, arXiv:2108.00065), with each error weighted by how
far it moves the logits. A convolution that read a dropped channel reads its least-squares estimate instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from cementseg.micrograph import FloatImage, InputError
from cementseg.segment.card import Widths
from cementseg.segment.network import BLOCKS, UNet, fold_batch_norm
from cementseg.train.loop import logits_of

_RIDGE = 1e-4  # of a channel's mean square
_MOST_PIXELS = 8192  # taken from one batch at one convolution


@dataclass(frozen=True)
class _Channels:
    """Channels that are kept or dropped together, and the convolutions that write and read them.

    A reader comes with the place of the first of them among its inputs.
    """

    count: int
    writers: list[str]
    readers: list[tuple[str, int]]


def _channels(widths: Widths) -> Iterator[_Channels]:
    decoder = [f"decoder.blocks.{number}" for number in range(len(widths.decoder_channels))]
    below = (widths.stage_channels[-1], *widths.decoder_channels)
    to_decoder = [(f"{decoder[at]}.conv1.0", below[at]) for at in (3, 2, 1, 0)] + [
        (f"{decoder[0]}.conv1.0", 0)
    ]
    count, writers = widths.stem_channels, ["encoder.model.conv1"]
    readers: list[tuple[str, int]] = []
    for stage, depth in enumerate(BLOCKS):
        first, *rest = blocks = [f"encoder.model.layer{stage + 1}.{number}" for number in range(depth)]
        onward = [(f"{first}.conv1", 0), (f"{first}.downsample.0", 0), to_decoder[stage]]
        yield _Channels(count, writers, readers + onward)
        for block in blocks:
            for at in (1, 2):
                yield _Channels(
                    widths.bottleneck_channels[stage], [f"{block}.conv{at}"], [(f"{block}.conv{at + 1}", 0)]
                )
        count = widths.stage_channels[stage]
        writers = [f"{first}.downsample.0", *(f"{block}.conv3" for block in blocks)]
        readers = [(f"{block}.conv1", 0) for block in rest]
    yield _Channels(count, writers, [*readers, to_decoder[-1]])
    chain = [f"{block}.conv{at}.0" for block in decoder for at in (1, 2)] + ["segmentation_head.0"]
    for at, writer in enumerate(chain[:-1]):
        yield _Channels(widths.decoder_channels[at // 2], [writer], [(chain[at + 1], 0)])


def _moments(network: nn.Module, batches: Iterable[FloatImage]) -> dict[str, Tensor]:
    """For each convolution, the second moments of its inputs and of their pull on the logits: (2, n, n)."""
    sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))

    def add(name: str, inputs: Tensor, gradient: Tensor) -> None:
        values, pulls = (part.permute(0, 2, 3, 1).flatten(0, 2) for part in (inputs, gradient))
        size = pulls.float().square().sum(1) + 1e-20
        chosen = torch.multinomial(size + size.mean(), min(len(size), _MOST_PIXELS), replacement=True)
        chance = ((size + size.mean()) / (2 * size.sum()))[chosen, None]
        pair = torch.stack([values[chosen].float(), pulls[chosen] / chance.sqrt()])
        sums[name] = sums[name] + pair.mT @ pair / len(chosen)

    def watch(name: str, _: nn.Module, arguments: tuple[Tensor]) -> Tensor:
        own = arguments[0].view_as(arguments[0])  # its gradient comes through this convolution alone
        own.register_hook(partial(add, name, own.detach()))
        return own

    convolutions = [(name, part) for name, part in network.named_modules() if isinstance(part, nn.Conv2d)]
    hooks = [part.register_forward_pre_hook(partial(watch, name)) for name, part in convolutions[1:]]
    for batch in batches:
        images = torch.tensor(batch[:, :1], requires_grad=True)
        logits = logits_of(network, images)
        doubt = (logits.sigmoid() * (1 - logits.sigmoid()) + 1e-4).sqrt().detach()
        torch.autograd.grad(logits, images, doubt * torch.randn_like(logits))
    for hook in hooks:
        hook.remove()
    return sums


def _most_telling(moments: Tensor, count: int) -> Tensor:
    """Greedily, the channels that explain most: a pivoted Cholesky factor. `moments`: (readers, 2, n, n)."""
    values, pulls = moments.double().unbind(1)
    squares = values.diagonal(dim1=1, dim2=2).clone()
    squares += _RIDGE * squares.mean(1, keepdim=True)
    gains = (values * (pulls @ values)).sum(1)
    kept: list[int] = []
    factor = values.new_zeros(len(values), count, values.shape[1])
    for step in range(count):
        scores = (gains / squares).sum(0)
        scores[kept] = -torch.inf
        kept.append(best := int(scores.argmax()))
        known = factor[:, :step]
        row = (values[:, None, best] - known[:, None, :, best] @ known) / squares[:, best, None, None].sqrt()
        pulled = row @ pulls
        gains -= (row * (2 * (pulled @ values - pulled @ known.mT @ known) - row * (pulled @ row.mT)))[:, 0]
        squares -= row[:, 0] ** 2
        factor[:, step] = row[:, 0]
    return torch.tensor(kept)


def _estimates(moments: Tensor, kept: Tensor) -> Tensor:
    """(n, kept): every channel as a sum of those kept."""
    ridge = _RIDGE * moments.diagonal().mean() * torch.eye(len(kept))
    estimates = torch.linalg.solve(
        (moments[kept][:, kept] + ridge).double(), moments[kept].double()
    ).T.float()
    estimates[kept] = torch.eye(len(kept))
    return estimates


def pruned(network: nn.Module, widths: Widths, narrower: Widths, batches: Iterable[FloatImage]) -> nn.Module:
    """A `narrower` copy of a network of `widths` with batch norm folded. `batches` hold typical inputs."""
    before, after = list(_channels(widths)), list(_channels(narrower))
    if len(before) != len(after) or any(
        new.count > old.count for old, new in zip(before, after, strict=True)
    ):
        raise InputError("This recipe narrows a model of the general recipe. Name one with --model.")
    moments = _moments(network.to(memory_format=torch.channels_last), batches)
    weights, parts = network.state_dict(), defaultdict(list)
    for old, new in zip(before, after, strict=True):
        spans = {name: slice(start, start + old.count) for name, start in old.readers}
        own = {name: moments[name][:, span, span] for name, span in spans.items()}
        kept = _most_telling(torch.stack([*own.values()]), new.count)
        for name, span in spans.items():
            parts[name].append((span.start, _estimates(own[name][0], kept)))
        for name in (f"{writer}.{kind}" for writer in old.writers for kind in ("weight", "bias")):
            weights[name] = weights[name][kept]
    for name, found in parts.items():
        estimates = torch.block_diag(*(part for _, part in sorted(found, key=lambda pair: pair[0])))
        weights[f"{name}.weight"] = torch.einsum("oihw,ik->okhw", weights[f"{name}.weight"], estimates)
    narrow = fold_batch_norm(UNet(narrower))
    narrow.load_state_dict(weights)
    return narrow
