"""Starting `cementseg growth` on the study's sequence, and watching it."""

from dataclasses import asdict
from typing import get_args

import streamlit as st

from cementseg.growth.recipes import RECIPES, Input, Split
from cementseg.study.sequence import Sequence
from cementseg.ui.jobs import Job
from cementseg.ui.messages import telling_errors
from cementseg.ui.session import current_folder
from cementseg.ui.text import plain

_FAILED, _FINISHED = "cementseg growth: ", "frames.csv, "


def current_job() -> Job:
    return Job(current_folder() / "growth-job")


def start_form(sequence: Sequence) -> None:
    minutes = st.number_input("Minutes", 0.1, 600.0, 3.0, 1.0, "%g", width=320, help="For the whole run.")
    options = [f"--minutes={minutes}"]
    with st.expander("Method"):
        last = sequence.outcome["method"] if sequence.outcome else asdict(RECIPES["quick"])
        names, splits = list(RECIPES), get_args(Split)
        name = st.selectbox("Recipe", names, names.index(last["name"]), help="paper: Riedel et al. 2024.")
        usual = last if name == last["name"] else asdict(RECIPES[name])
        time = st.toggle("A crack that has opened stays open", usual["time"])
        drift = st.toggle("Correct for drift of the camera or specimen", usual["drift"])
        inputs = st.multiselect("Inputs", get_args(Input), usual["inputs"])
        split = st.selectbox("Split", splits, splits.index(usual["split"]))
        options += [f"--recipe={name}", f"--split={split}"]
        options += ["--time" if time else "--no-time", "--drift" if drift else "--no-drift"]
        options += ["--save-probabilities"] * st.toggle("Also save each frame's probabilities")
    ready = bool(sequence.labels and inputs)
    st.button(
        "Run", type="primary", disabled=not ready, on_click=_start, args=([*options, "--inputs", *inputs],)
    )
    if (job := current_job()).arguments and not any(line.startswith(_FINISHED) for line in job.log):
        if failures := [line for line in job.log if line.startswith(_FAILED)]:
            st.error(plain(failures[-1].removeprefix(_FAILED)))
        else:
            st.warning("The last run was stopped. With the same labels, Run goes on from its checkpoint.")


@st.fragment(run_every=2)
def watch() -> None:
    job = current_job()
    if not job.running:
        st.rerun()
    minutes = float(next(text for text in job.arguments if text.startswith("--minutes=")).partition("=")[2])
    st.progress(min(job.seconds / 60 / minutes, 1.0), plain(job.log[-1]) if job.log else "Starting.")
    st.caption("You can close this tab.")
    st.button("Stop", on_click=job.stop)


def _start(options: list[str]) -> None:
    with telling_errors("growth"):
        current_job().start(["growth", "..", "--out=..", *options])
