"""Starting a training run, watching it, and what came of it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cementseg.compare.wording import count
from cementseg.files import write_whole
from cementseg.micrograph import InputError
from cementseg.read.tree import clean_path
from cementseg.segment.card import CARD, read_card
from cementseg.study.models import new_model_folder
from cementseg.train.curves import CURVE
from cementseg.ui.jobs import Job
from cementseg.ui.messages import show_messages, telling_errors
from cementseg.ui.session import current_folder, current_study, reset_widgets, widget_key
from cementseg.ui.text import plain
from cementseg.ui.train_models import use_model
from cementseg.ui.uploads import taken

_UPLOADS = {
    "images": ("Images", "Two or more, or one zip."),
    "labels": (
        "Labels",
        "Masks with their images' names, one zip of them, or a VIA, LabelMe or COCO export.",
    ),
    "within": ("Labelled regions (optional)", "Masks of where labels were drawn. The rest is ignored."),
}


def current_job() -> Job:
    return Job(current_folder() / "training")


def start_form(reviewed: int) -> None:
    own = f"The {count(reviewed, 'image')} accepted or corrected on the Review page"
    uploading = st.radio(
        "Learn from", [False, True], format_func=[own, "Uploaded labels"].__getitem__, key="train_source"
    )
    uploads, options = {}, []
    if uploading:
        for column, (name, (label, hint)) in zip(st.columns(len(_UPLOADS)), _UPLOADS.items(), strict=True):
            uploads[name] = column.file_uploader(
                label, accept_multiple_files=True, help=hint, key=widget_key(name)
            )
        if width := st.number_input(
            "Width of cracks drawn as centre lines (px)", 1.0, 400.0, None, width=320
        ):
            options = [f"--line-width={width}"]
    else:
        st.caption(
            "It learns most from what you corrected; an accepted mask is the model's own. "
            "Correct two images at least, so that one can check the result. Five or more are better."
        )
    minutes = st.number_input("Minutes", 1, 600, 5, width=320, help="For the whole run.")
    ready = uploads["images"] and uploads["labels"] if uploading else reviewed >= 2
    st.button("Train", type="primary", disabled=not ready, on_click=_start, args=(uploads, options, minutes))
    show_messages("train")


@st.fragment(run_every=2)
def watch() -> None:
    job = current_job()
    if not job.running:
        st.rerun()
    minutes = float(_option("minutes"))
    st.progress(
        min(job.seconds / 60 / minutes, 1),
        f"{job.seconds / 60:.1f} of {minutes:g} minutes. You can close this tab.",
    )
    st.button("Stop", on_click=job.stop)
    _curve_and_log()


def last_run(busy: bool) -> None:
    if not (job := current_job()).arguments:
        return
    st.header("The last run")
    folder = _model_folder()
    if not (folder / CARD).is_file():
        failed = job.log and job.log[-1].startswith("cementseg train:")
        if failed:
            st.error(plain(job.log[-1].removeprefix("cementseg train: ")))
        else:
            st.warning("It was stopped before it had made a model.")
            st.button("Go on from its last checkpoint", on_click=_again)
    elif not (check := read_card(folder).get("check")):
        st.warning("No image could be held out, so the new model was not checked. Label more.")
    else:
        (st.success if check["better"] else st.warning)(plain(check["summary"]))
        st.table(_before_and_after(check))
        if not check["better"]:
            st.write("So it is not offered. Correct more images, or train for longer.")
        elif folder != current_study().model_folder:
            label = "Use it, and analyze all images again"
            st.button(label, type="primary", on_click=use_model, args=(folder,), disabled=busy)
    _curve_and_log()


def _start(uploads: dict[str, list[UploadedFile]], options: list[str], minutes: int) -> None:
    job, study = current_job(), current_folder()
    with telling_errors("train"), taken([file for files in uploads.values() for file in files]):
        if job.running:
            raise InputError("A run has been started in another tab.")
        shutil.rmtree(job.folder, ignore_errors=True)
        saved = {name: _saved(files, Path(name)) for name, files in uploads.items() if files}
        images = saved.pop("images", "..")
        options = [*options, *(f"--{name}={path}" for name, path in saved.items())]
        out = new_model_folder(study, "adapted")
        shutil.rmtree(out, ignore_errors=True)
        # Paths are relative to the job's folder, so that a study that is moved can go on.
        job.start(["train", str(images), f"--out=../models/{out.name}", f"--minutes={minutes}", *options])
    reset_widgets()


def _again() -> None:
    with telling_errors("train"):
        current_job().start(current_job().arguments)


def _saved(files: Sequence[UploadedFile], place: Path) -> Path:
    """Where the uploads now lie within the job's folder: the one zip or export, or a folder of files."""
    paths = [Path(f"{place}/{clean_path(file.name)}") for file in files]
    if len(set(paths)) < len(paths):
        raise InputError(f"Two of the {place} have the same name. Upload their folders as one zip.")
    for path, file in zip(paths, files, strict=True):
        write_whole(current_job().folder / path, file.getvalue())
    return paths[0] if len(paths) == 1 else place


def _option(name: str) -> str:
    return next(text for text in current_job().arguments if text.startswith(f"--{name}=")).partition("=")[2]


def _model_folder() -> Path:
    return current_folder() / "models" / Path(_option("out")).name


def _before_and_after(check: dict) -> pd.DataFrame:
    rows = {
        "dice": ("Dice", ".2f"),
        "area_bias": ("Total area", "+.0%"),
        "mean_area_error": ("Mean error of an image's area", ".0%"),
    }
    return pd.DataFrame(
        {
            when.capitalize(): {
                label: format(check[when][name], form)
                for name, (label, form) in rows.items()
                if check[when][name] is not None
            }
            for when in ("before", "after")
        }
    )


def _curve_and_log() -> None:
    if (path := _model_folder() / CURVE).is_file():
        curve = pd.read_csv(path).rename(
            columns={"loss": "Images learnt from", "validation_loss": "Images held out"}
        )
        st.line_chart(
            curve.drop(columns="step"),
            x="minutes",
            x_label="Minutes",
            y_label="Loss",
            color=["#0072B2", "#E69F00"],
            height=280,
        )
    if remarks := [line for line in current_job().log if "  step " not in line]:
        with st.expander("Messages"):
            st.text("\n".join(remarks))
