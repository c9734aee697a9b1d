"""Taking images and sample sheets from the browser into the study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cementseg.compare.wording import count
from cementseg.micrograph import InputError
from cementseg.read.matching import some
from cementseg.read.names import OFFERED_MIXES
from cementseg.read.sheet import read_sheet
from cementseg.read.sources import uploaded_images
from cementseg.study.example import add_example
from cementseg.study.intake import add_images, apply_sheet
from cementseg.ui.messages import show_messages, tell, telling_errors
from cementseg.ui.progress import start_analysis
from cementseg.ui.session import (
    FIRST_STUDY,
    current_results,
    current_study,
    open_study,
    reset_widgets,
    studies_home,
    widget_key,
)

_EXAMPLE = "simulated-example"
_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


def mixes_on_offer() -> list[str]:
    return list(dict.fromkeys([*OFFERED_MIXES, *filter(None, current_results().images.mix.unique())]))


def example_button() -> None:
    if st.button("Load a simulated example study"):
        with st.spinner("Drawing simulated micrographs…"), telling_errors("upload"):
            add_example(open_study(studies_home() / _EXAMPLE))
            start_analysis()
        st.rerun()


def uploaders() -> None:
    if current_study().folder == studies_home() / _EXAMPLE:
        st.write("Real images go into a study of their own, so that they are never pooled with these.")
        if st.button("Go to my own study", type="primary"):
            open_study(studies_home() / FIRST_STUDY)
            st.rerun()
        return
    mix, files, folder = st.columns([2, 3, 3])
    mix.selectbox(
        "Mix of the next upload",
        mixes_on_offer(),
        None,
        key=widget_key("upload_mix"),
        placeholder="From the names",
        accept_new_options=True,
        help="Names like GF/cube1/a.tif or GF_x500_3.jpg give the mix. If yours do not, choose it first.",
    )
    files.file_uploader(
        "Images, zips or a sample sheet",
        accept_multiple_files=True,
        help="Add the microscope's .txt and .hdr files together with their images: they can hold the scale.",
        **_taking("files"),
    )
    folder.file_uploader("A whole folder", accept_multiple_files="directory", **_taking("folder"))
    show_messages("upload")


@contextmanager
def taken(uploads: Sequence[UploadedFile]) -> Iterator[None]:
    """Free the memory of uploads after use. Streamlit would hold them until the tab is closed."""
    try:
        yield
    finally:
        context = get_script_run_ctx()
        for upload in uploads:
            if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
                context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)


def _taking(name: str) -> dict:
    """Arguments for an uploader that hands its files to the study and is then empty again."""
    key = widget_key(name)

    def take() -> None:
        with taken(uploads := st.session_state[key]):
            _add_uploads(uploads)
        reset_widgets()

    return {"key": key, "on_change": take}


def _add_uploads(uploads: Sequence[UploadedFile]) -> None:
    sheets = [u for u in uploads if "/" not in u.name and u.name.lower().endswith(_SHEET_SUFFIXES)]
    rounds: list[dict[str, bytes]] = []  # files from different folders can come under one name
    for upload in (upload for upload in uploads if upload not in sheets):
        if all(upload.name in files for files in rounds):
            rounds.append({})
        next(files for files in rounds if upload.name not in files)[upload.name] = upload.getvalue()
    for files in rounds:
        with telling_errors("upload"):
            _add_images(files, st.session_state.get(widget_key("upload_mix")))
    for sheet in sheets:
        with telling_errors("upload"):
            _add_sheet(sheet.name, sheet.getvalue())
    if inside := [u.name for u in uploads if "/" in u.name and u.name.lower().endswith(_SHEET_SUFFIXES)]:
        tell("upload", "warning", f"Not used: {some(inside)}. Upload a sample sheet on its own.")


def _add_images(files: dict[str, bytes], mix: str | None) -> None:
    study, sources = current_study(), uploaded_images(files)
    if not sources:
        raise InputError("The upload holds no images. A .txt or .hdr file must come together with its image.")
    added = add_images(study.store, sources)
    if mix:
        study.edit({name: {"mix": mix} for name in added.names.values()})
    known = len(sources) - added.new
    had = [f"The study had {known} already."] if known else []
    tell("upload", "success", " ".join([f"Added {count(added.new, 'image')}.", *had, *added.notes]))


def _add_sheet(name: str, data: bytes) -> None:
    files = list(current_results().images.file)
    if not files:
        raise InputError(f"{name} was not used: add the images first, then their sheet.")
    sheet = read_sheet(data, files)
    apply_sheet(current_study().store, sheet, dict(zip(files, files, strict=True)))
    strengths = f"gives {count(len(sheet.strengths), 'strength')}" if sheet.strengths else ""
    images = f"describes {count(len(sheet.images), 'image')}" if sheet.images or not strengths else ""
    tell("upload", "success", f"{name} {' and '.join(filter(None, (images, strengths)))}.")
    if sheet.problems:
        tell("upload", "warning", " ".join(sheet.problems[:20]))
