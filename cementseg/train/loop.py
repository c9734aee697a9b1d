"""The one training loop. It serves any network from images to a map of logits."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, cast

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from cementseg.machine import usable_cores
from cementseg.micrograph import FloatImage
from cementseg.train.checkpoints import Progress, resume, save
from cementseg.train.recipes import LANES, Schedule

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]  # of logits, target and weight
_CHECKPOINT_SECONDS = 60
_CURVE_POINTS = 40
_WARM_UP = 0.02  # of the run, and 30 steps at least
_STOP_GAIN, _PLATEAU_GAIN, _PLATEAU_FACTOR = 0.005, 0.001, 2 / 3  # Riedel et al. 2024


class BatchSource(Protocol):
    def __getitem__(self, step: int) -> FloatImage:
        """(crops, inputs + 2, rows, columns): the network's inputs, the target and each pixel's weight."""


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def logits_of(network: nn.Module, inputs: Tensor) -> Tensor:
    """Runs in bfloat16 where the hardware has it; emulated, it is slower than float32."""
    device = device_of(network)
    fast = (
        torch.cuda.is_bf16_supported(False)
        if device.type == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    with torch.autocast(device.type, torch.bfloat16, enabled=fast):
        return network(inputs.to(device).contiguous(memory_format=torch.channels_last)).float()


def batch_loss(network: nn.Module, batch: FloatImage | Tensor, loss: Loss) -> Tensor:
    layers = torch.as_tensor(batch).to(device_of(network), non_blocking=True).float()
    return loss(logits_of(network, layers[:, :-2]), layers[:, -2:-1], layers[:, -1:])


def mean_loss(network: nn.Module, batches: Sequence[FloatImage], loss: Loss) -> float | None:
    return (
        sum(float(batch_loss(network, batch, loss)) for batch in batches) / len(batches) if batches else None
    )


def fit(
    network: nn.Module,
    batches: BatchSource,
    loss: Loss,
    schedule: Schedule,
    seconds: float | None = None,
    validate: Callable[[], float | None] = lambda: None,
    report: Callable[[Progress, float], None] = lambda progress, done: None,
    checkpoint: Path | None = None,
) -> Progress:
    """Train in place, for `seconds` or else the schedule's steps, going on from `checkpoint` if it exists.

    At each point of the curve, `validate` gives a loss with the network in evaluation mode, and `report`
    gets the progress and the share done.
    """
    network.to("cuda" if torch.cuda.is_available() else "cpu").to(memory_format=torch.channels_last)
    torch.backends.cudnn.benchmark = True  # batches come in few shapes
    optimiser = _optimiser(network, schedule)
    progress, best = resume(checkpoint, network, optimiser) if checkpoint else (Progress(), {})
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    losses: list[Tensor] = []

    def done() -> float:
        if schedule.patience and _checks_since_gain(progress, _STOP_GAIN) >= schedule.patience:
            return 1
        return progress.step / schedule.steps if seconds is None else progress.seconds / seconds

    def check_is_due() -> bool:
        if schedule.check_every:
            return progress.step % schedule.check_every == 0
        return len(losses) >= 20 and done() * _CURVE_POINTS >= len(progress.curve) + 1

    stream = _stream(batches, progress.step, schedule.parallel and device_of(network).type == "cuda")
    while done() < 1:
        _set_rates(optimiser, schedule, progress, done())
        if network.training != (training := done() < schedule.settle):
            network.train(training)
        losses.append(_step(network, optimiser, batch_loss(network, next(stream), loss), schedule))
        progress.step, progress.seconds = progress.step + 1, time.monotonic() - started
        if done() >= 1 or check_is_due():
            with torch.no_grad():
                network.eval()
                progress.add_point(float(torch.stack(losses).mean()), validate())
            losses.clear()
            if schedule.patience and _checks_since_gain(progress, _STOP_GAIN) == 0:
                best = {name: value.clone() for name, value in network.state_dict().items()}
            if schedule.patience and _checks_since_gain(progress, _PLATEAU_GAIN) > 0:
                progress.rate_factor *= _PLATEAU_FACTOR
            report(progress, min(done(), 1))
        if checkpoint and (done() >= 1 or progress.seconds - saved_at > _CHECKPOINT_SECONDS):
            save(checkpoint, network, optimiser, progress, best)
            saved_at = progress.seconds
    if best:
        network.load_state_dict(best)
    network.eval()
    return progress


def _stream(batches: BatchSource, start: int, parallel: bool) -> Iterator[FloatImage | Tensor]:
    """The batches from step `start` on. In `parallel`, each process makes those of its own lanes."""
    if not parallel:
        return map(batches.__getitem__, itertools.count(start))
    workers = min(2 ** int(math.log2(usable_cores())), LANES)
    steps = range(start, 2**31)
    return iter(DataLoader(cast(Dataset, batches), None, sampler=steps, num_workers=workers, pin_memory=True))


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    named = list(network.named_parameters())
    parts = [[w for name, w in named if name.startswith("encoder") == side] for side in (True, False)]
    return torch.optim.AdamW(
        [{"params": part} for part in parts], weight_decay=schedule.weight_decay, fused=True
    )


def _set_rates(optimiser: torch.optim.Optimizer, schedule: Schedule, progress: Progress, done: float) -> None:
    pace = progress.rate_factor
    if schedule.anneal:
        pace *= min((progress.step + 1) / 30, done / _WARM_UP + 0.02, 1) * (1 + math.cos(math.pi * done)) / 2
    for group, rate in zip(
        optimiser.param_groups, (schedule.encoder_rate, schedule.decoder_rate), strict=True
    ):
        group["lr"] = rate * pace


def _step(network: nn.Module, optimiser: torch.optim.Optimizer, loss: Tensor, schedule: Schedule) -> Tensor:
    optimiser.zero_grad()
    loss.backward()
    if schedule.clip:
        nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
    optimiser.step()
    return loss.detach()


def _checks_since_gain(progress: Progress, gain: float) -> int:
    """Points of the curve since the validation loss last fell by `gain`."""
    least, since = math.inf, 0
    for loss in (point["validation_loss"] for point in progress.curve):
        if loss is not None:
            least, since = (loss, 0) if loss <= least - gain else (least, since + 1)
    return since
