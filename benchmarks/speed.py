"""Times cementseg beside the script that a lab would write: `python -m benchmarks.speed [PART...]`.

Every figure is of a whole process that reads simulated TIFFs and writes masks and a CSV. Needs the dev extra,
Linux or macOS, 6 GB of disk, and Chromium.
"""

import argparse
import compileall
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cementseg
from benchmarks.speed_pages import pages_of, through_browser
from cementseg.machine import usable_cores

BASELINE = Path(__file__).with_name("baseline.py")
USUAL, MOSAIC, ARCHIVE = (1024, 768), (20_000, 20_000), 5000
SIZES = ((100, (640, 480)), (20, (2048, 1536)), (2, (8192, 6144)))  # how many of each
FROM_PYTHON = "import sys, cementseg; cementseg.analyze(*sys.argv[1:])"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_gb:.2f} GB"


def timed(*arguments):
    """A Python process from start to exit. A child's peak memory starts at ours, so ours is kept small."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{arguments} failed:\n{log.read().decode()}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))


def best_of_three(run):
    return min((run() for _ in range(3)), key=lambda found: found.seconds)


class Bench:
    """Each of PARTS yields rows of the table: the work, what was measured, and the target."""

    def __init__(self, scratch, count):
        self.scratch, self.count = scratch, count

    def images(self, count, size=USUAL):
        if not (folder := self.scratch / f"{count} of {size[0]}").exists():
            timed("-m", "benchmarks.speed_inputs", folder, count, *size)
        return folder

    def new_folder(self):
        return self.scratch / uuid.uuid4().hex

    def analyze(self, images, study=None):
        out = study or self.new_folder()
        run = timed("-m", "cementseg", "analyze", images, "--out", out)
        if not study:
            shutil.rmtree(out)
        return run

    @cached_property
    def ours(self):
        """One image, and the batch."""
        return [best_of_three(lambda n=n: self.analyze(self.images(n))) for n in (1, self.count)]

    def each_further(self, one, batch):
        return (batch.seconds - one.seconds) / (self.count - 1)

    def batch(self):
        timed(BASELINE, network := self.scratch / "baseline.onnx")
        (one, batch), further = self.ours, self.each_further(*self.ours)
        work = f"{self.count} images of 1024 × 768"
        yield work, f"{batch}; each further image {further:.3f} s", ""
        yield "One image, start to exit", str(one), ""
        for name, extra, target in (("the torch script", (), 8), ("ONNX Runtime float32", (network,), 4)):

            def script(count, extra=extra):
                return timed(BASELINE, self.images(count), self.new_folder(), *extra)

            cold, whole = best_of_three(lambda: script(1)), script(self.count)
            theirs = self.each_further(cold, whole)
            ratios = f"{whole.seconds / batch.seconds:.1f} times; each further {theirs / further:.1f} times"
            yield f"The batch against {name}", f"{ratios} ({whole}; {theirs:.2f} s)", f"{target} times"
            ratio = f"{cold.seconds / one.seconds:.1f} times ({cold})"
            yield f"One image against {name}", ratio, "" if extra else "3 times"

    def python(self):
        one, batch = (timed("-c", FROM_PYTHON, self.images(n), self.new_folder()) for n in (1, self.count))
        yield "`cementseg.analyze` in a new Python", f"one: {one}; {self.count}: {batch}", ""

    def browser(self):
        command = self.ours[1].seconds
        upload, analysis = min((through_browser(self.images(self.count)) for _ in range(3)), key=sum)
        measured = f"{(upload + analysis) / command - 1:+.0%} on the command"
        parts = f"upload {upload:.2f} s, then {analysis:.2f} s from the click to the CSV"
        yield "The batch through the browser", f"{measured} ({parts})", "within 15%"

    def mosaic(self):
        run = self.analyze(self.images(1, MOSAIC))
        whole, further = (
            run.seconds / math.prod(MOSAIC) / (seconds / math.prod(USUAL)) - 1
            for seconds in (self.ours[1].seconds / self.count, self.each_further(*self.ours))
        )
        pace = f"a megapixel {whole:+.0%} on the batch's, {further:+.0%} on each further image's"
        yield "400 megapixels", f"{run}; {pace}", "2 GB; within 25%"

    def archive(self):
        size, study = (640, 480), self.new_folder()
        few, many = (
            self.analyze(self.images(ARCHIVE // 10, size)),
            self.analyze(self.images(ARCHIVE, size), study),
        )
        measured = f"{many.seconds / few.seconds:.1f} times ({many} against {few})"
        yield f"{ARCHIVE:,} images of 640 × 480 against a tenth", measured, "11 times; level memory"
        again = timed("-c", FROM_PYTHON, self.images(ARCHIVE, size), study)
        yield "Those again from Python, unchanged", str(again), ""
        yield "Their pages", pages_of(study), ""
        shutil.rmtree(study)
        shutil.rmtree(self.images(ARCHIVE, size))

    def sizes(self):
        for count, size in SIZES:
            study = self.new_folder()
            one, batch = self.analyze(self.images(1, size)), self.analyze(self.images(count, size), study)
            measured = f"one: {one}; {count}: {batch}; their pages: {pages_of(study)}"
            yield f"{size[0] * size[1] / 1e6:.2g} megapixels", measured, ""

    def again(self):
        images, study = shutil.copytree(self.images(self.count), self.new_folder()), self.new_folder()
        self.analyze(images, study)
        yield "The batch again, unchanged", str(best_of_three(lambda: self.analyze(images, study))), ""
        added = shutil.copy(self.images(1, (1000, 768)) / "simulated_0.tif", images / "added.tif")
        yield "The batch and one more image", str(self.analyze(images, study)), ""
        yield "`--help`", str(best_of_three(lambda: timed("-m", "cementseg", "--help"))), ""
        yield "`info`", str(best_of_three(lambda: timed("-m", "cementseg", "info", added))), ""


PARTS = ("batch", "python", "browser", "again", "sizes", "mosaic", "archive")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--images", type=int, default=50, help="in the batch; default: 50")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS) or options.images < 2:
        parser.error(f"the parts are {', '.join(PARTS)}, and a batch has at least 2 images")
    compileall.compile_dir(Path(cementseg.__file__).parent, quiet=1)  # as installing does for any library
    print(f"On {usable_cores()} cores:\n\n| Work | Measured | Target |\n|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.images)
        for part in (part for part in PARTS if part in (options.parts or PARTS)):
            for row in getattr(bench, part)():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
