"""Starting an analysis and watching it."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import streamlit as st

from cementseg.compare.wording import count
from cementseg.micrograph import InputError
from cementseg.segment.model import Model
from cementseg.ui.session import current_model, current_results, current_study, current_worker
from cementseg.ui.text import plain

# A browser shares the cores with the analysis. Each look redraws the page, and a gliding bar never rests.
_LOOK_SECONDS = 1
_STILL_BAR = "<style>[role=progressbar] * {transition: none !important}</style>"


def start_analysis() -> None:
    model = current_model()
    if waiting := current_study().waiting(model):
        current_worker().analyze(model, len(waiting))


def analyze_button(busy: bool) -> None:
    if busy:
        watch_analysis()
        return
    try:
        waiting = current_study().waiting(current_model())
    except InputError as error:
        st.error(plain(f"The model that this study used cannot be opened. {error}"))
        if st.button("Analyze all images with the shipped model"):
            current_worker().analyze(Model(), len(current_results().images))
            st.rerun()
        return
    if waiting:
        st.button(f"Analyze {count(len(waiting), 'image')}", type="primary", on_click=start_analysis)
    images = current_results().images
    if again := int((images.file.isin(waiting) & (images["mask"] != "")).sum()):
        st.caption(
            f"Another model segmented {count(again, 'image')}. They are done again, so that all compare."
        )


def load_model_ahead() -> None:
    """Load the network while images are being chosen. Any fault of it is told when it is needed."""
    with suppress(InputError):
        model = current_model()
        _loading(model.id, model)


@st.cache_resource(max_entries=1, show_spinner=False)
def _loading(model_id: str, _model: Model) -> Future:
    return ThreadPoolExecutor(1).submit(_model.open, threads=1)  # as a batch uses it


def watch_analysis() -> None:
    st.html(_STILL_BAR)
    _progress()


@st.fragment(run_every=_LOOK_SECONDS)
def _progress() -> None:
    worker = current_worker()
    if pace := worker.pace:
        st.progress(pace.done / max(pace.total, 1), str(pace))
        st.button("Stop", on_click=worker.stop, help="Finished images are kept.")
        if pace.seconds_left < _LOOK_SECONDS:  # the results should not wait for the next look
            worker.wait(_LOOK_SECONDS)
    if worker.pace is None:
        st.rerun()
