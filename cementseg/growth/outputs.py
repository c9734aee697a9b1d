"""Each frame's cracks to files and measurements, one frame at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from cementseg.files import write_whole
from cementseg.growth.arrival import Found
from cementseg.growth.drift import moved
from cementseg.growth.frames import Frames, shown
from cementseg.growth.scene import Scene
from cementseg.growth.threads import in_threads, workers_for
from cementseg.growth.video import video_writer
from cementseg.measure import measure
from cementseg.micrograph import BoolImage, FloatImage, Scale
from cementseg.png import mask_png
from cementseg.read.matching import without_suffix
from cementseg.report.overlay import RgbImage, draw_overlay

Row = dict[str, float]
VIDEO = "overlay.webm"
_VIDEO_SIDE = 800
_LEAST_FRAGMENT_PX = 20


def picture_names(names: Sequence[str]) -> list[str]:
    """The file name of each frame's mask. `a.tif` and `a.jpg` keep their suffixes."""
    uses = Counter(without_suffix(name).casefold() for name in names)
    return [
        f"{name if uses[without_suffix(name).casefold()] > 1 else without_suffix(name)}.png" for name in names
    ]


def write_frames(
    frames: Frames, found: Iterable[Found], scene: Scene, aspect: float, folder: Path, probabilities: bool
) -> tuple[list[Row], FloatImage]:
    """Write masks, the video and perhaps probabilities. Gives a row for each frame, and the arrival map.

    The map lies on the scene's canvas, and holds each pixel's first cracked frame, from 0, or NaN.
    """
    shape, moves = scene.canvas
    arrival, rows = np.full(shape, np.nan, np.float32), []

    def write(index: int, name: str, frame: FloatImage, cracks: Found) -> tuple[Row, RgbImage, np.ndarray]:
        mask = cracks.mask & scene.sample
        write_whole(folder / "masks" / name, mask_png(mask))
        if probabilities:
            levels = np.rint(cracks.probability * scene.sample * 65535).astype(np.uint16)
            write_whole(folder / "probabilities" / name, cv2.imencode(".png", levels)[1].tobytes())
        doubt = {"doubtful_px": int(np.count_nonzero(cracks.doubtful & scene.sample))}
        at = np.flatnonzero(moved(mask.view(np.uint8), np.linalg.inv(moves[index]), shape).view(bool))
        return (
            describe(mask, scene.sample, aspect) | doubt,
            video_picture(frame, mask, scene.sample, index),
            at,
        )

    each = zip(range(len(frames)), picture_names(frames.names), frames.read(), found, strict=True)
    with video_writer(folder / VIDEO, min(max(len(frames) // 10, 2), 30)) as add_to_video:
        for index, (row, picture, at) in enumerate(in_threads(write, each, workers_for(scene.sample.size))):
            rows.append(row)
            add_to_video(picture)
            arrival.flat[at] = np.fmin(arrival.take(at), index)
    return rows, arrival


def describe(mask: BoolImage, sample: BoolImage, aspect: float) -> Row:
    """Lengths are in pixel widths; `aspect` is a pixel's height over its width."""
    totals = measure(mask, Scale(1, aspect), sample).totals
    return {
        "crack_area_px": int(np.count_nonzero(mask)),
        "crack_length_px": round(totals["crack_length_um"], 3),
        "crack_count": totals["crack_count"],
        "branch_points": totals["branch_points"],
        "fragment_count": _fragments(sample & ~mask),
    }


def _fragments(uncracked: BoolImage) -> int:
    count, pieces = cv2.connectedComponents(uncracked.view(np.uint8), connectivity=4)
    sizes = np.bincount(pieces.ravel())[1:] if count > 2 else np.array([np.count_nonzero(uncracked)])
    return int(np.count_nonzero(sizes >= _LEAST_FRAGMENT_PX))


def video_picture(frame: FloatImage, mask: BoolImage, sample: BoolImage, index: int) -> RgbImage:
    """It bears the frame's number and no time or scale bar, since those can be changed afterwards."""
    picture = draw_overlay(shown(frame), mask, max_side=_VIDEO_SIDE, sample=None if sample.all() else sample)
    picture[:20, : 10 + 10 * len(str(index + 1))] = 0
    return np.asarray(
        cv2.putText(picture, str(index + 1), (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    )
