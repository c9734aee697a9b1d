"""The figures of docs/growth.md. Each row is one whole `cementseg growth` command in a process of its own.

python -m benchmarks.growth [seeds] [paper] [methods] [pairs] [simulated] [memory] [--minutes N | --steps N]

Rows are printed as the tables have them. All but `memory` take 30 minutes together.
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import psutil

from cementseg import Study
from cementseg.files import write_whole
from cementseg.growth.results import Growth
from cementseg.growth.simulate import Recording
from cementseg.png import grey_png, mask_png
from cementseg.study.sequence import growth_of

GLASS = Path(__file__).parents[2] / "shared" / "data" / "glass-sequence"
EARLY_FRAMES = 26
MINUTES = {"seeds": 3, "paper": 3, "methods": 0.6, "pairs": 0.6, "simulated": 1, "memory": 3}  # a row
USUAL_PAIR = (53, 106)
PAIRS = ((20, 106), (35, 106), (80, 106), (40, 95), (30, 80), (106,))
SPLITS = ("--split combval", "--split intval", "--split finval")
INPUTS = ("frame", "difference", "frame difference", "frame background", "difference background")
ON_GLASS = {
    "seeds": [(USUAL_PAIR, f"--seed {seed}") for seed in range(3)],
    "paper": [(USUAL_PAIR, f"--recipe paper {split}") for split in SPLITS],
    "methods": [
        (USUAL_PAIR, row) for row in (*SPLITS, *(f"--inputs {some}" for some in INPUTS), "--no-time")
    ],
    "pairs": [(pair, "") for pair in PAIRS],
}
RECORDINGS = {
    "Concrete": Recording(),
    "Polished, cracked from the start": Recording(kind="polished", head_start=0.2, seed=1),
    "Fracture surface, no drift": Recording(kind="fracture", drift_px=0, seed=2),
}


@dataclass(frozen=True)
class Run:
    export: Path
    growth: Growth
    seconds: float
    peak_bytes: int

    def print_row(self, *cells: str) -> None:
        row = "| " + " | ".join([*cells, f"{self.growth.method['steps']:,}", f"{self.seconds:.0f} s"]) + " |"
        print(row, flush=True)


@contextmanager
def command(frames: Path, labels: Path, options: Sequence[str]) -> Iterator[Run]:
    with TemporaryDirectory() as folder:
        arguments = ["growth", str(frames), f"--labels={labels}", f"--out={folder}", *options]
        started, peak = time.monotonic(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "cementseg", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        while process.returncode is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                peak = max(peak, process.memory_info().rss)
                said = process.communicate(timeout=0.05)[1]
        if process.returncode:
            sys.exit(said.decode())
        yield Run(Path(folder, "export"), growth_of(Study(folder).store), time.monotonic() - started, peak)


def average_precision(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Pooled over (16-bit probability, truth) pairs. `train.scores` has 256 levels, too few for this."""
    counts = sum(
        np.array([np.bincount(part, minlength=65536) for part in (found.ravel(), found[true])])
        for found, true in pairs
    )
    marked, right = np.cumsum(counts[:, ::-1], axis=1)
    return float(right / np.maximum(marked, 1) @ counts[1, ::-1] / right[-1])


def glass(folder: Path, labelled: Sequence[int], options: str, length: str) -> None:
    with TemporaryDirectory() as labels:
        for number in labelled:
            shutil.copy(folder / "masks" / f"{number:03d}.png", labels)
        fixed = [f"--background={folder / 'background'}", "--save-probabilities"]
        with command(folder / "frames", Path(labels), [*fixed, length, *options.split()]) as run:
            scored = {
                row.frame: (
                    cv2.imread(str(run.export / row.probability), cv2.IMREAD_UNCHANGED),
                    cv2.imread(str(folder / "masks" / f"{row.frame:03d}.png"), cv2.IMREAD_GRAYSCALE) > 0,
                )
                for row in run.growth.frames.itertuples()
                if not row.label
            }
    early = average_precision(pair for number, pair in scored.items() if number <= EARLY_FRAMES)
    area = sum((found > 32767).sum() for found, _ in scored.values()) / sum(
        true.sum() for _, true in scored.values()
    )
    run.print_row(
        ", ".join(map(str, labelled)),
        options and f"`{options}`",
        f"{average_precision(scored.values()):.4f}",
        f"{early:.4f}",
        f"{area - 1:+.1%}",
    )


def simulated(name: str, recording: Recording, length: str) -> None:
    """The middle and the last frame are labelled, and the first stands in for the background."""
    with TemporaryDirectory() as scratch:
        folder, areas = Path(scratch), []
        for number, (grey, mask) in enumerate(recording, 1):
            write_whole(folder / "frames" / f"{number}.png", grey_png(grey))
            if number in (recording.frames // 2, recording.frames):
                write_whole(folder / "labels" / f"{number}.png", mask_png(mask))
            areas.append(mask.sum())
        with command(folder / "frames", folder / "labels", [length]) as run:
            truth = pd.Series(areas)
            errors = (run.growth.frames.crack_area_px / truth - 1)[truth >= 0.05 * truth.max()]
            speed = run.growth.front_speed_px_per_frame / recording.speed_px - 1
    run.print_row(
        name,
        f"{errors.min():+.1%} to {errors.max():+.1%} ({errors.mean():+.1%})",
        f"{speed:+.1%}",
        f"{run.peak_bytes / 1e9:.2f} GB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(MINUTES)}; default: all")
    parser.add_argument(
        "--minutes", help="for each row; default: 3 for seeds and paper, less for most others"
    )
    parser.add_argument(
        "--steps", help="train for this many steps instead, which a busy machine does not sway"
    )
    parser.add_argument("--frames", type=int, default=2000, help="of the memory part")
    parser.add_argument("--glass", type=Path, default=GLASS, help="holds frames, masks and background")
    asked = parser.parse_args()
    if unknown := set(asked.parts) - set(MINUTES):
        parser.error(f"there is no part {', '.join(unknown)}")
    for part in asked.parts or MINUTES:
        length = f"--steps={asked.steps}" if asked.steps else f"--minutes={asked.minutes or MINUTES[part]}"
        print(f"{part}, {length}", flush=True)
        for labelled, options in ON_GLASS.get(part, []):
            glass(asked.glass, labelled, options, length)
        if part == "simulated":
            for name, recording in RECORDINGS.items():
                simulated(name, recording, length)
        if part == "memory":
            name = f"Concrete, {asked.frames:,} frames of 1024 × 768"
            simulated(name, Recording((768, 1024), asked.frames), length)


if __name__ == "__main__":
    main()
