"""Which frame each label belongs to."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cementseg.micrograph import BoolImage, InputError
from cementseg.read.labels import read_labels
from cementseg.read.labels.exports import EXPORT_SUFFIXES, read_drawings
from cementseg.read.masks import pair
from cementseg.read.matching import FileIndex, some, without_suffix
from cementseg.read.sources import find_images

NO_LABEL = (
    "No frame has a label. Give masks or an annotation export with --labels, or draw them on the Growth "
    "page. The last frame and one half way through are the best to label."
)


def frame_labels(
    labels: Path,
    names: Sequence[str],
    shape: tuple[int, int],
    numbered: bool,
    line_width_px: float | None = None,
    crack_classes: Sequence[str] = (),
) -> tuple[dict[str, BoolImage], list[str]]:
    """Masks by the name of their frame, and sentences on what was assumed. Every label must have a frame.

    The frames of a video or stack are `numbered`: there a label goes by the number in its name.
    """
    if not labels.exists():
        raise InputError(f"{labels} does not exist. {NO_LABEL}")
    drawings = [drawing for _, drawing in read_drawings(labels)]
    masks = [] if drawings or labels.suffix.lower() in EXPORT_SUFFIXES else find_images([labels])
    given = [drawing.name for drawing in drawings] or [mask.file for mask in masks]
    if not given:
        raise InputError(f"{labels} holds no masks, and no VIA, LabelMe or COCO annotations. {NO_LABEL}")
    folder = "" if "/" in names[0] else wrapping_folder([mask.file for mask in masks])
    frame_of, notes = _by_number(given, names) if numbered else ({folder + name: name for name in names}, [])
    files = list(frame_of)
    paired, index = {mask.file for mask in pair(files, masks).values()}, FileIndex(files)
    strays = [mask.file for mask in masks if mask.file not in paired] + [
        drawing.name for drawing in drawings if not drawing.named_as_export and not index.find(drawing.name)
    ]
    if strays:
        raise InputError(
            f"The label {some(strays)} matches no frame, or one that has another label. The frames are "
            f"{names[0]} to {names[-1]}. Give each label its frame's name, or take it away."
        )
    read = read_labels(labels, files, line_width_px, crack_classes=crack_classes)
    # Annotation tools list every frame that was loaded, so a frame without shapes is only not labelled.
    untouched = {file for drawing in drawings if not drawing.shapes for file in index.find(drawing.name)}
    labelled = [file for file in read.files if file not in untouched]
    notes += [problem for problem in read.problems if not problem.startswith("Listed without any shape")]
    if len(labelled) == len(names):  # and they export a mask for every frame, drawn on or not
        cracked = [file for file in labelled if read.mask(file, shape).any()]
        if len(cracked) < len(labelled) / 2:
            labelled = cracked
            notes.append("Every frame has a mask and most are empty, so those count as not labelled.")
    return {frame_of[file]: read.mask(file, shape) for file in labelled}, notes


def wrapping_folder(files: Sequence[str]) -> str:
    """The folder, with its "/", that holds all the files and none deeper, as in many a zip; or else empty."""
    folders = {file[: file.rfind("/") + 1] for file in files}
    return folders.pop() if len(folders) == 1 else ""


def _by_number(given: Sequence[str], names: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The frame of each label of a video or stack. They count from 1, unless one is numbered 0."""
    stems = [without_suffix(PurePosixPath(label.replace("\\", "/")).name) for label in given]
    numbers = [_frame_number(stem, stems, names) for stem in stems]
    first = 0 if 0 in numbers else 1
    as_ours = f"Name each label as its frame is named here, from {names[0]} to {names[-1]}."
    frame_of: dict[str, str] = {}
    for label, number in zip(given, numbers, strict=True):
        if number is None or number - first >= len(names):
            raise InputError(f"The label {label} matches no frame, or several. {as_ours}")
        if (name := names[number - first]) in frame_of.values():
            raise InputError(f"{name} has two labels, one of them {label}. Keep one.")
        frame_of[label] = name
    if first and max(frame_of.values(), key=names.index) == names[-2] and names[-2] not in "/".join(stems):
        raise InputError(
            f"The last label is numbered {len(names) - 1}, and there are {len(names)} frames: that is the "
            f"last frame if they count from 0, and the one before if from 1. {as_ours}"
        )
    return frame_of, [] if first else ["A label is numbered 0, so all are taken to count from 0."]


def _frame_number(stem: str, stems: Sequence[str], names: Sequence[str]) -> int | None:
    """The number after the clip's name or "frame", else the one that differs between labels, else the last.

    There is none if a longer one could be meant too, as in `053_v2`.
    """
    clip = re.escape(names[0].rpartition("_")[0])
    if called := re.search(
        rf"(?:^{clip}_(?=\d+(?:_mask)?$)|(?<![a-z])frame[ _-]?)(\d{{1,9}})", stem, re.IGNORECASE
    ):
        return int(called[1])
    own, each = re.findall(r"\d{1,9}", stem), [re.findall(r"\d{1,9}", other) for other in stems]
    own = [text for at, text in enumerate(own) if any(other[at : at + 1] != [text] for other in each)] or own
    if not own or any(len(text) > len(own[-1]) and int(text) <= len(names) for text in own):
        return None
    return int(own[-1])
