"""Survey, train, look at every frame and write what it holds, all within a given time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from isal import isal_zlib

from cementseg.compare.wording import count
from cementseg.growth import learn
from cementseg.growth.arrival import SUREST, Found, LogitsOf, contradictions, cracks_in_time
from cementseg.growth.frames import Frames
from cementseg.growth.network import ResidualUNet
from cementseg.growth.outputs import Row, describe, video_picture, write_frames
from cementseg.growth.recipes import Recipe
from cementseg.growth.scene import Scene, survey
from cementseg.growth.threads import in_threads, workers_for
from cementseg.micrograph import BoolImage, FloatImage
from cementseg.train.checkpoints import Progress

_LEAST_TRAINING = 0.25  # of the whole time
_LEVELS = 16  # to a logit, in the files that keep them between the two passes
_POOR_AUC_PR, _POOR_AREA = 0.8, 0.25


@dataclass(frozen=True, eq=False)
class Task:
    """`labels` are by the index of their frame. `aspect` is a pixel's height over its width."""

    frames: Frames
    backgrounds: Frames | None
    labels: Mapping[int, BoolImage]
    sample: BoolImage
    aspect: float
    recipe: Recipe
    seed: int = 0
    pretrained: bytes | None = None


@dataclass(frozen=True, eq=False)
class Done:
    """`rows` and `arrival` are those of `write_frames`."""

    rows: list[Row]
    arrival: FloatImage
    weights: bytes
    steps: int
    notes: list[str]


def run(
    task: Task,
    folder: Path,
    probabilities: bool,
    began: float,
    seconds: float,
    checkpoint: Path,
    say: Callable[[str], None],
) -> Done:
    """Write masks and video into the new `folder`, and scratch files beside it.

    Training gets what the other steps leave of the `seconds` that started at the monotonic time `began`.
    """
    frames, recipe = task.frames, task.recipe
    network = learn.new_network(recipe, task.seed, task.pretrained)
    say(f"Reading {count(len(frames), 'frame')}.")
    started = time.monotonic()
    scene, notes = survey(frames, task.backgrounds, task.sample, recipe.drift, recipe.match_light)
    surveying = time.monotonic() - started
    closing = np.ones(scene.canvas[0], bool)
    if recipe.time:
        closing, conflicts = contradictions(task.labels, scene, frames.names)
        notes += conflicts
    examples = learn.examples(frames, scene, task.labels, task.backgrounds is not None)

    rest = surveying + _seconds_after_training(task, network, scene, probabilities)
    left = began + 0.96 * seconds - time.monotonic() - rest
    if left < _LEAST_TRAINING * seconds and not recipe.steps:
        left = _LEAST_TRAINING * seconds
        minutes = (time.monotonic() - began + left + rest) / 60
        say(f"These frames need more time than was given: up to {minutes:.1f} minutes.")

    def report(progress: Progress, done: float) -> None:
        say(f"Training: {done:.0%}, step {progress.step}, loss {progress.curve[-1]['loss']:.4f}")

    limit = None if recipe.steps else left
    progress = learn.learn(network, examples, task.seed, limit, report, checkpoint, not task.backgrounds)
    auc_pr, area_error = learn.agreement(network, learn.split(examples, recipe)[1])
    if auc_pr < _POOR_AUC_PR or abs(area_error) > _POOR_AREA:
        notes.append(
            f"The network fits its own labels poorly (AUC-PR {auc_pr:.2f}, area {area_error:+.0%}), so the "
            "other frames are in doubt. Give it more minutes, and check that each label belongs to its frame."
        )

    say("Finding the cracks in every frame.")
    folder.mkdir(parents=True)
    logits_of = _look_at_all(network, frames, scene, folder.parent)
    say("Writing masks, measurements and the video.")
    found = cracks_in_time(logits_of, task.labels, scene, closing)
    rows, arrival = write_frames(frames, found, scene, task.aspect, folder, probabilities)
    return Done(rows, arrival, learn.weights_of(network), progress.step, notes)


def _look_at_all(network: ResidualUNet, frames: Frames, scene: Scene, scratch: Path) -> LogitsOf:
    """Keep each frame's logits in a file in `scratch`, and give the function that reads them back."""

    def keep(index: int, frame: FloatImage) -> None:
        logits = learn.crack_logits(network, scene.pair(frame, index)).clip(-SUREST, SUREST)
        (scratch / str(index)).write_bytes(
            isal_zlib.compress(np.rint(logits * _LEVELS).astype(np.int8).data, 1)
        )

    def logits_of(index: int) -> FloatImage:
        levels = np.frombuffer(isal_zlib.decompress((scratch / str(index)).read_bytes()), np.int8)
        return np.divide(levels.reshape(scene.shape), _LEVELS, dtype=np.float32)

    # Much of a small network's work does not spread over cores, so each core takes a frame of its own.
    threads = torch.get_num_threads()
    workers = min(workers_for(scene.sample.size), threads)
    torch.set_num_threads(threads // workers)
    try:
        list(in_threads(keep, enumerate(frames.read()), workers))
    finally:
        torch.set_num_threads(threads)
    return logits_of


def _seconds_after_training(task: Task, network: ResidualUNet, scene: Scene, probabilities: bool) -> float:
    """An estimate on the safe side, from a trial on the most cracked of the labelled frames."""
    frame, mask = task.frames[0], max(task.labels.values(), key=np.count_nonzero)

    def look() -> None:
        learn.crack_logits(network, scene.pair(frame, 0))

    def write() -> None:
        _ = Found.alone(mask.astype(np.float32)).probability
        describe(mask, task.sample, task.aspect)
        video_picture(frame, mask, task.sample, 0)

    looking, writing = _seconds_of(look), _seconds_of(write)
    # A last training step may overrun, and the labelled frames are validated after it.
    looks = len(task.frames) + 2 * len(task.labels) + 2 + 6 * task.recipe.crops
    return 2 + 1.3 * looks * looking + (3 + probabilities) * len(task.frames) * writing


def _seconds_of(work: Callable[[], None]) -> float:
    """The mean time of a call, after a first that sets up caches."""
    work()
    started, calls = time.monotonic(), 0
    while time.monotonic() - started < 0.3:
        work()
        calls += 1
    return (time.monotonic() - started) / calls
