"""Giving a study its frames, background, label files, scale and interval."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from cementseg.compare.wording import count
from cementseg.files import write_whole
from cementseg.growth.timing import time_unit
from cementseg.micrograph import InputError
from cementseg.read.tree import clean_path
from cementseg.study import sequence_intake as intake
from cementseg.study.sequence import Sequence, export_growth, remove_sequence
from cementseg.study.store import Store
from cementseg.ui.messages import show_messages, tell, telling_errors
from cementseg.ui.session import current_study, is_shared, reset_widgets, typed_path, widget_key
from cementseg.ui.text import plain
from cementseg.ui.uploads import taken

Use = Callable[[Store, Path], list[str] | None]  # may give sentences for the user


def add_frames() -> None:
    _uploader("Frames: images, a zip, a multi-page TIFF or a video", "frames", intake.add_frames)
    if not is_shared():
        key = widget_key("frames_path")
        st.text_input(
            "Or the path of their folder or file",
            key=key,
            on_change=lambda: change(
                lambda store: intake.add_frames(store, typed_path(st.session_state[key]))
            ),
        )
    show_messages("growth")


def details(sequence: Sequence) -> None:
    rows, columns = sequence.shape
    st.write(
        f"{count(len(sequence.names), 'frame')} of {columns} × {rows} pixels, "
        f"from {plain(sequence.names[0])} to {plain(sequence.names[-1])}."
    )
    size, interval, width = st.columns(3)
    with size:
        _unit(
            "Pixel size", "pixel_size", f"{sequence.scale['x_um']:g} µm" if sequence.scale else "", "100 µm"
        )
    with interval:
        unit, seconds = time_unit(sequence.interval_s or 1)
        known = f"{sequence.interval_s / seconds:g} {unit}" if sequence.interval_s else ""
        _unit("Time between frames", "frame_interval", known, "0.5 µs, 2 min or 30 fps")
    line_width = width.number_input("Width of labels drawn as centre lines (px)", 1.0, 400.0, None)
    background, labels = st.columns(2)
    with background:
        _uploader("Uncracked frames (optional)", "background", intake.set_background)
        given = len(sequence.background_names)
        st.caption(f"{count(given, 'uncracked frame')} in use." if given else "The first frame stands in.")
    with labels:
        _uploader(
            "Labels (optional): masks or an annotation export",
            "labels",
            lambda store, path: intake.set_labels(store, path, line_width, add=True),
        )
    with st.popover("Remove the sequence"):
        st.button("Remove its frames, labels and results", on_click=change, args=(remove_sequence,))


def change(work: Callable[[Store], list[str] | None]) -> None:
    """Change the sequence in a widget's callback, and keep its export up to date."""
    store = current_study().store
    with telling_errors("growth"):
        for note in work(store) or []:
            tell("growth", "warning", note)
        export_growth(store)
    reset_widgets()


def _unit(label: str, name: str, value: str, example: str) -> None:
    key = widget_key(name)
    st.text_input(
        label,
        value,
        key=key,
        placeholder=f"Unknown. Like {example}",
        on_change=lambda: change(lambda store: intake.set_units(store, **{name: st.session_state[key]})),
    )


def _uploader(label: str, name: str, use: Use) -> None:
    key = widget_key(f"growth_{name}")

    def take(store: Store) -> list[str] | None:
        uploads = st.session_state[key]
        with taken(uploads), TemporaryDirectory(dir=store.folder) as scratch:
            folder = Path(scratch, name)
            paths = [Path(f"{folder}/{clean_path(upload.name).rpartition('/')[2]}") for upload in uploads]
            if len(set(paths)) < len(paths):
                raise InputError(f"Two of the {name} have the same name. Upload their folders as one zip.")
            for path, upload in zip(paths, uploads, strict=True):
                write_whole(path, upload.getvalue())
            try:
                return use(store, paths[0] if len(paths) == 1 else folder)
            except InputError as error:  # the scratch folder means nothing to the user
                raise InputError(str(error).replace(str(folder), "The upload", 1)) from error

    st.file_uploader(label, accept_multiple_files=True, key=key, on_change=change, args=(take,))
