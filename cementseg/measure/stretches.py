"""Length, width and direction of the short stretches that cracks are cut into."""

from dataclasses import dataclass

import cv2
import numpy as np

from cementseg.bands import mask_rows
from cementseg.measure.centreline import centre_line
from cementseg.measure.depth import Depth
from cementseg.measure.regions import Regions, fill_pinholes
from cementseg.measure.runs import Floats, Ints, Points, Runs
from cementseg.measure.skeleton import skeleton_of
from cementseg.measure.thinning import thin
from cementseg.measure.widths import local_widths


@dataclass(frozen=True)
class Stretches:
    """Four values for each stretch, then three for each crack. Lengths are in pixel widths."""

    crack: Ints
    length: Floats
    width: Floats
    heading: Points
    widest: Floats
    tortuosity: Floats
    branch_points: Ints


def follow_cracks(
    runs: Runs, crack: Ints, sample: Runs, regions: Regions, aspect: float, grain: int
) -> Stretches:
    """At least one stretch for every crack. `crack` numbers the `runs`.

    The centre line is found on the pixel grid and stretched by `aspect` afterwards: the middle of a band
    stays its middle under a stretch. `grain` is the number of frame pixels in one of the image's.
    """
    count, compact = len(regions.pixels), regions.compact[crack]
    runs, crack = runs[~compact], crack[~compact]
    depth, columns, thinned = _from_frame(runs)
    skeleton = skeleton_of(thinned, depth)
    line = centre_line(skeleton, depth, sample, grain)

    def true_length(vectors: Points) -> Floats:
        return np.sqrt(vectors.real**2 + (aspect * vectors.imag) ** 2)

    branch_crack = crack[runs.holding(skeleton.pixel[skeleton.ends[0]])]
    owner = branch_crack[line.branch]
    length = true_length(line.into) + true_length(line.out_of)
    width, widest = local_widths(
        (depth.runs, columns), skeleton, line, owner, count, aspect / true_length(line.heading)
    )
    is_open = skeleton.node[0] != skeleton.node[1]
    path = np.bincount(owner, length * is_open[line.branch], count)
    chord = np.bincount(branch_crack, true_length(line.chord), count)
    tortuosity = np.maximum(np.divide(path, chord, out=np.full(count, np.nan), where=chord > 0), 1)

    # A crack without a centre line is one straight bar.
    area = regions.pixels * aspect
    bar = np.flatnonzero(np.bincount(owner, length, count) == 0)
    tortuosity[bar] = 1
    owner, length = np.append(owner, bar), np.append(length, regions.length[bar])
    width = _covering(area, owner, length, np.append(width, area[bar] / regions.length[bar]))
    np.maximum.at(widest, owner, width)
    return Stretches(
        crack=owner,
        length=length,
        width=width,
        heading=np.append(line.heading.real + 1j * aspect * line.heading.imag, regions.axis[bar]),
        widest=widest,
        tortuosity=tortuosity,
        branch_points=np.bincount(branch_crack[skeleton.branch[line.junctions]], minlength=count),
    )


def _from_frame(runs: Runs) -> tuple[Depth, Runs, Ints]:
    """All that needs the frame in full: without pinholes, its depth, its columns' runs and its skeleton."""
    frame = runs.frame()
    fill_pinholes(frame, runs)
    inside = frame[1:-1, 1:-1]
    turned = mask_rows(inside.shape[::-1], lambda columns: cv2.transpose(inside[:, columns]).view(bool))
    return Depth.of(frame, Runs.of(inside.view(bool))), Runs.of(turned), thin(frame)


def _covering(area: Floats, crack: Ints, length: Floats, width: Floats) -> Floats:
    """Widths that account for each crack's whole area: the bays of a ragged wall are crack too."""
    return width * np.maximum(area / np.bincount(crack, length * width), 1)[crack]
