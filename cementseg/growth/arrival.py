"""The use of time: a crack that has opened stays open, so each pixel has one time of arrival.

Between two labelled frames, the earlier label says what is open and the later one what can open. Only the
time is left to find, as a change point in the network's logits for that pixel.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scipy.special import expit, logit

from cementseg.growth.drift import moved
from cementseg.growth.scene import Scene
from cementseg.micrograph import BoolImage, FloatImage

_TRUST = 0.3  # neighbouring frames share their errors, so each counts as less than one observation
SUREST = 6  # logits beyond this say no more
_MOST_LIFT = 1.5  # added to the logit of a pixel that a later label calls crack
_TRIM = 0.5  # the share of a lift below 0 that is used; the labels' bounds take off the rest
_MOST_PULL = 40
_WIDENED = 0.1  # of the earlier labels' area, added along their edges; labels of one width differ by less
_SMOOTHING_PX = 2.5
_HAND_PX = 5  # side of the square within which two labels of one crack agree
_SLIPS, _CLOSING = 0.05, 0.5  # shares of a label that a later one lacks: by mistake, and as cracks close

Labels = Mapping[int, BoolImage]
LogitsOf = Callable[[int], FloatImage]


@dataclass(frozen=True, eq=False)
class Found:
    """The cracks of one frame. `opened` is the probability from labels and time, where they are used."""

    logits: FloatImage
    opened: FloatImage

    @classmethod
    def alone(cls, logits: FloatImage) -> "Found":
        return cls(logits, expit(logits))

    @property
    def mask(self) -> BoolImage:
        return self.opened > 0.5

    @property
    def probability(self) -> FloatImage:
        """Both pieces of evidence together. It is above one half on the mask and nowhere else."""
        both = expit(logit(0.02 + 0.96 * self.opened) + np.clip(self.logits, -SUREST, SUREST) / 2)
        return np.where(self.mask, np.maximum(both, 0.501), np.minimum(both, 0.499))

    @property
    def doubtful(self) -> BoolImage:
        return (self.opened > 0.1) & (self.opened < 0.9)


def contradictions(labels: Labels, scene: Scene, names: Iterable[str]) -> tuple[BoolImage, list[str]]:
    """Where on the canvas cracks are labelled and later are not, and sentences on that.

    If most of a label is gone, cracks close in this sequence, and that is taken to hold everywhere.
    """
    (shape, moves), named = scene.canvas, list(names)
    closing, notes = np.zeros(shape, bool), []
    near = np.ones((_HAND_PX, _HAND_PX), np.uint8)
    for early, late in pairwise(sorted(labels)):
        possible = cv2.dilate((labels[late] | ~scene.sample).view(np.uint8), near)
        gone = labels[early] & (moved(possible, scene.between(late, early), scene.shape, outside=1) == 0)
        share = gone.sum() / (labels[early].sum() or 1)
        if share > _SLIPS:
            around = cv2.dilate(gone.view(np.uint8), near, iterations=2)
            closing |= share > _CLOSING or moved(around, np.linalg.inv(moves[early]), shape) > 0
            notes.append(
                f"The labels contradict each other: {share:.0%} of the cracks of {named[early]} are missing "
                f"from the later {named[late]}. {'Everywhere' if share > _CLOSING else 'There'}, cracks may "
                "close and each frame is judged alone. If that is not meant, correct the labels."
            )
    return closing, notes


def cracks_in_time(logits_of: LogitsOf, labels: Labels, scene: Scene, closing: BoolImage) -> Iterator[Found]:
    """What each frame holds, in order. Where `closing` is set on the canvas, time is not used."""
    lift = 0 if closing.all() else _lift(logits_of, labels, scene)
    trim, lift = _TRIM * min(lift, 0), max(lift, 0)
    pull = 0 if _cracks_widen(labels, scene) else _MOST_PULL * (lift / _MOST_LIFT) ** 2

    def trimmed(index: int) -> FloatImage:
        return logits_of(index) + trim if trim else logits_of(index)

    for early, late in pairwise([-1, *sorted(labels), len(scene.moves)]):
        between = range(early + 1, late)
        if closing.all():
            yield from (Found.alone(logits_of(index)) for index in between)
        elif between:
            yield from _between(between, trimmed, labels, scene, closing, lift, pull)
        if late in labels:
            label = labels[late].astype(np.float32)
            yield Found(SUREST * (2 * label - 1), label)


def _with_next_label(labels: Labels, scene: Scene) -> Iterator[tuple[int, BoolImage]]:
    """Each labelled frame but the last, and the next label as it would lie on that frame."""
    for early, late in pairwise(sorted(labels)):
        yield early, moved(labels[late].view(np.uint8), scene.between(late, early), scene.shape) > 0


def _cracks_widen(labels: Labels, scene: Scene) -> bool:
    """Then a crack's edge opens later than its middle, and must not be pulled towards that time."""
    before = after = 0
    for early, later in _with_next_label(labels, scene):
        before += int(labels[early].sum())
        after += int(later[cv2.dilate(labels[early].view(np.uint8), np.ones((3, 3))) > 0].sum())
    return after > (1 + _WIDENED) * before


def _lift(logits_of: LogitsOf, labels: Labels, scene: Scene) -> float:
    """What to add to logits so that, within the next label, a labelled frame gets its own area.

    It is large where cracks only grow longer, since a faint pixel of a later crack is then open already.
    It is near 0 where they also widen, and below 0 where the network draws them too wide.
    A lone label cannot tell, and gets what brings out 95% of its own area.
    """
    within, area = [], 0.0
    for early, later in _with_next_label(labels, scene):
        within.append(logits_of(early)[later])
        area += np.count_nonzero(labels[early] & later)
    least = -_MOST_LIFT if area else 0
    if not area:
        within = [logits_of(index)[label] for index, label in labels.items()]
        area = 0.95 * sum(map(len, within))
    logits = np.concatenate(within)
    return float(np.clip(-np.quantile(logits, 1 - area / len(logits)), least, _MOST_LIFT))


def _between(
    frames: range,
    logits_of: LogitsOf,
    labels: Labels,
    scene: Scene,
    closing: BoolImage,
    lift: float,
    pull: float,
) -> Iterator[Found]:
    early, late, moves = frames.start - 1, frames.stop, scene.canvas[1]
    lower, upper = (
        labels.get(index, np.zeros(scene.shape, bool)).astype(np.float32) for index in (early, late)
    )
    maps = _arrival_maps(frames, logits_of, upper, late in labels, scene, lift, pull)
    for index in frames:
        logits = logits_of(index)
        # Labels go straight to the frame: a second resampling would wear thin cracks away.
        least, most = (
            moved(label, scene.between(source if source in labels else index, index), scene.shape)
            for label, source in ((lower, early), (upper, late))
        )
        time, spread, unlabelled, covered = (moved(layer, moves[index], scene.shape) for layer in maps)
        rising = most + unlabelled - least
        opened, at = least.copy(), np.flatnonzero(rising > 0.01)
        opened.flat[at] += rising.take(at) * expit(
            1.7 * (index + 0.5 - time.take(at)) / spread.take(at).clip(1)
        )
        if scene.drifts:
            opened = _redrawn(opened, logits)
        alone = (rising < -0.5) & (covered > 0.99)
        if closing.any():
            alone |= moved(closing.view(np.uint8), moves[index], scene.shape) > 0
        opened[alone] = expit(logits[alone])
        yield Found(logits, opened.clip(0, 1))


def _redrawn(opened: FloatImage, logits: FloatImage) -> FloatImage:
    """Resampling leaves an outline in doubt by a pixel. There, let the frame's own logits speak."""
    soft = np.asarray(cv2.GaussianBlur(opened, (5, 5), 0.7), np.float32)
    at = np.flatnonzero(soft > 0.02)
    soft.flat[at] = expit(logit(soft.take(at).clip(max=0.98)) + logits.take(at).clip(-3.5, 3.5))
    return soft


def _arrival_maps(
    frames: range,
    logits_of: LogitsOf,
    upper: FloatImage,
    bounded: bool,
    scene: Scene,
    lift: float,
    pull: float,
) -> list[FloatImage]:
    """On the canvas: the first cracked frame, its spread, and for the part that the later label does not
    cover, the chance that a pixel opens at all. Last comes the part that it covers."""
    shape, moves = scene.canvas
    covered, cracks = np.zeros((2, *shape), np.float32)
    if bounded:
        back = np.linalg.inv(moves[frames.stop])
        covered, cracks = (moved(layer.astype(np.float32), back, shape) for layer in (scene.sample, upper))
    at = np.flatnonzero((cracks > 0) | (covered < 1))
    change, lifts = ChangePoint(len(at)), lift * covered.take(at)
    for index in frames:
        logits = moved(logits_of(index), np.linalg.inv(moves[index]), shape).take(at)
        change.add(np.clip(logits + lifts, -SUREST, SUREST))
    time, variance, unlabelled = np.zeros((3, *shape), np.float32)
    time.flat[at], variance.flat[at] = change.time, change.variance
    unlabelled.flat[at] = expit(change.logit_since) * (1 - covered.take(at))
    time, variance = _smoothed(time, variance, cracks + (unlabelled > 0.5), pull)
    return [time + frames.start, np.sqrt(variance + 1), unlabelled, covered]


class ChangePoint:
    """For each of many series of logits, when it turned from negative to positive. Memory does not grow.

    A turn at step k has the weight exp(−trust × the sum of the logits before k). `time` and `variance` are
    the moments of k under these weights. `logit_since` is the mean logit from the likeliest turn on.
    """

    def __init__(self, count: int):
        self.time, self.variance, self._odds, self._sum, self._length = np.zeros((5, count), np.float32)
        self._steps = 0

    def add(self, logits: FloatImage) -> None:
        self._steps += 1
        odds = self._odds + _TRUST * logits  # of all earlier turns against the next, as a logarithm
        share, ahead = expit(-odds), self._steps - self.time
        self.time += share * ahead
        self.variance = (1 - share) * (self.variance + share * ahead**2)
        self._odds = np.maximum(odds, 0) + np.log1p(np.exp(-np.minimum(np.abs(odds), 30)))
        going = self._sum > 0
        self._sum, self._length = self._sum * going + logits, self._length * going + 1

    @property
    def logit_since(self) -> FloatImage:
        return self._sum / self._length


def _smoothed(
    time: FloatImage, variance: FloatImage, cracks: FloatImage, strength: float
) -> tuple[FloatImage, FloatImage]:
    """Pull each time towards those of the crack around it, the more the less sure it is.

    Where those differ much among themselves, as across a crack that widens, the pixel keeps its own.
    """

    def blurred(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values.astype(np.float64), (0, 0), _SMOOTHING_PX)

    weight = cracks / (variance + 1) + 1e-9
    total = blurred(weight)
    around = blurred(weight * time) / total
    scatter = np.maximum(blurred(weight * time.astype(np.float64) ** 2) / total - around**2, 0)
    own = strength * variance + 1e-3
    pull = np.where(cracks > 0.5, own / (own + scatter), 1)
    mixed = (1 - pull) * variance + pull * (scatter + blurred(weight * variance) / total)
    return (time + pull * (around - time)).astype(np.float32), mixed.astype(np.float32)
