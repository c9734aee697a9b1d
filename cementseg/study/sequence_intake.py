"""Taking frames, a background and labels into a study."""

import math
from collections.abc import Sequence as Listed
from dataclasses import asdict
from itertools import cycle
from pathlib import Path, PurePosixPath

from cementseg.growth.frames import STACK_SUFFIXES, Frames, names_within, shown
from cementseg.growth.labels import frame_labels, wrapping_folder
from cementseg.growth.numbering import in_order, named_alike
from cementseg.growth.timing import parse_interval_s
from cementseg.growth.video import VIDEO_SUFFIXES
from cementseg.micrograph import InputError, Scale
from cementseg.png import grey_png, mask_png
from cementseg.read.decode import decode
from cementseg.read.image import read_micrograph
from cementseg.read.matching import some
from cementseg.read.sources import Source, find_images
from cementseg.read.units import parse_length_um
from cementseg.study.sequence import KIND, Sequence, changing, put_large, saved_sequence
from cementseg.study.store import Store

_GIVE = "Give a folder of frames, one multi-page TIFF or one video."
_SAME_SCALE = 0.02  # two readings of one printed bar agree this well


def add_frames(store: Store, path: Path, skip: Listed[Path] = ()) -> None:
    """Frames may be added to those that the study has, as when a recording has gone on. None is replaced.

    `skip` are the labels and the background, which may lie among the frames.
    """
    sources = _frames_among(_sources(path, [store.folder, *skip]), path, skip)
    names, files = _stored(store, path, sources)
    known = saved_sequence(store)
    try:
        if len(names) < 2:
            raise InputError(f"{path} holds only one frame. {_GIVE}")
        new = _described(store, names, files, sources)
        if known and (known.outcome or known.drawn) and _identities(known) - _identities(new):
            raise InputError(
                f"The study {store.folder} holds another sequence, {known.names[0]} to {known.names[-1]}. "
                "Name a new study, or remove that sequence on the Growth page."
            )
    except InputError:
        store.discard(set(files) - (known.stored_files if known else set()))
        raise
    with changing(store, new) as sequence:
        if _identities(sequence) - _identities(new):
            vars(sequence).update(vars(new))
        sequence.names, sequence.files = names, files


def set_background(store: Store, path: Path | None) -> None:
    """With None, the first frame stands in."""
    names, files = _stored(store, path, _sources(path, [store.folder])) if path else ([], [])
    with changing(store) as sequence:
        sequence.background_names, sequence.background_files = names, files
        if backgrounds := sequence.backgrounds(store):
            next(backgrounds.of_one_size(sequence.shape, sequence.names[0]))


def set_labels(
    store: Store,
    path: Path,
    line_width_px: float | None = None,
    crack_classes: Listed[str] = (),
    add: bool = False,
) -> list[str]:
    """Replace the labels that came from files, or `add` to them. Gives sentences for the user."""
    with changing(store) as sequence:
        numbered = len(sequence.files) < len(sequence.names)
        masks, notes = frame_labels(
            path, sequence.names, sequence.shape, numbered, line_width_px, crack_classes
        )
        given = {name: store.put(KIND, mask_png(mask), ".png") for name, mask in masks.items()}
        sequence.given = sequence.given | given if add else given
        if kept := [name for name in masks if name in sequence.drawn]:
            notes.append(f"For {some(kept)}, the label drawn on the Growth page is used and not the file.")
    return notes


def set_units(
    store: Store, pixel_size: str | None = None, frame_interval: str | None = None, overrule: bool = True
) -> list[str]:
    """Set what is given, as in "100um" and "0.5us". Gives a sentence if the frames keep their own scale."""
    notes = []
    with changing(store) as sequence:
        if pixel_size:
            size_um, own = parse_length_um(pixel_size), sequence.scale
            if overrule or not own or own["source"] == "user":
                sequence.scale = asdict(Scale(size_um, size_um))
            elif not math.isclose(own["x_um"], size_um, rel_tol=0.01):
                notes.append(
                    f"The frames keep their own scale of {own['x_um']:g} µm a pixel, not {size_um:g} µm. "
                    "If theirs is wrong, type the right one on the Growth page."
                )
        if frame_interval:
            sequence.interval_s = parse_interval_s(frame_interval)
    return notes


def _identities(sequence: Sequence) -> set[tuple[str, str]]:
    return set(zip(sequence.names, cycle(sequence.files)))


def _described(store: Store, names: list[str], files: list[str], sources: list[Source]) -> Sequence:
    """With the size, data bars and scale of its first frame."""
    frames = Frames(names, list(map(store.file, files)))
    first = frames[0]
    if frames.paths[0].suffix in VIDEO_SUFFIXES:
        stated = read_micrograph(grey_png(shown(first)))
    else:
        stated = read_micrograph(frames.paths[0], sources[0].sidecar())
    if stated.scale and not frames.in_one_file:
        frames[len(frames) - 1]  # which names the file if it is damaged
        last = read_micrograph(frames.paths[-1], sources[-1].sidecar()).scale
        if last and not math.isclose(last.x_um, stated.scale.x_um, rel_tol=_SAME_SCALE):
            raise InputError(
                f"The frames differ in magnification: a pixel of {names[0]} is {stated.scale.x_um:g} µm, but "
                f"one of {names[-1]} is {last.x_um:g} µm. Give the frames of one view."
            )
    scale = asdict(stated.scale) if stated.scale else None
    return Sequence(names, files, (first.shape[0], first.shape[1]), list(stated.excluded_boxes), scale)


def _sources(path: Path, skip: Listed[Path]) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist. {_GIVE}")
    return [] if path.suffix.lower() in VIDEO_SUFFIXES else find_images([path], skip)


def _frames_among(sources: list[Source], path: Path, skip: Listed[Path]) -> list[Source]:
    """In order of time. A file in `skip` is a frame too only if it is named as they are."""
    by_name, apart = {source.file: source for source in sources}, {file.resolve() for file in skip}
    alike = set(named_alike(list(by_name)))
    names = [name for name in by_name if name in alike or (path / name).resolve() not in apart]
    return [by_name[name] for name in in_order(names)]


def _stored(store: Store, path: Path, sources: list[Source]) -> tuple[list[str], list[str]]:
    """The frames' names, and their files as the study now holds them."""
    whole = [path]
    if path.is_dir():  # of which the one stack or video is meant, if it holds nothing else
        whole = [path / source.file for source in sources] or [
            file for file in sorted(path.iterdir()) if file.suffix.lower() in VIDEO_SUFFIXES
        ]
    if len(whole) == 1 and whole[0].is_file() and (names := _names_within(whole[0])):
        return names, [put_large(store, whole[0])]
    if not sources:
        raise InputError(f"{path} holds no frames, or several videos. {_GIVE}")
    files: list[str] = []
    for source in sources:
        try:
            content, suffix = source.read(), PurePosixPath(source.file).suffix.lower()
            if not files and suffix in STACK_SUFFIXES and decode(content).pages > 2:
                raise InputError("It is a stack of frames itself. Give it alone, and not in a zip.")
            files.append(store.put(KIND, content, suffix))
        except InputError as error:
            raise InputError(f"{source.file}: {error}") from error
    folder = wrapping_folder([source.file for source in sources])
    return [source.file.removeprefix(folder) for source in sources], files


def _names_within(path: Path) -> list[str]:
    try:
        return names_within(path)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
