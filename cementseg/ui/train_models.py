"""Choosing the model that measures a study, and taking models in and out."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import InputError
from cementseg.segment.card import read_card
from cementseg.segment.model import Model
from cementseg.study.models import add_model, model_zip, offered_models
from cementseg.ui.messages import show_messages, tell, telling_errors
from cementseg.ui.progress import watch_analysis
from cementseg.ui.session import current_study, current_worker, reset_widgets, widget_key
from cementseg.ui.text import plain
from cementseg.ui.uploads import taken


def use_model(folder: Path) -> None:
    with telling_errors("models"):
        model = Model(folder)
        model.open()
        current_worker().analyze(model, len(current_study().waiting(model)))


def model_choice(busy: bool) -> None:
    study = current_study()
    cards, in_use = offered_models(study.folder), study.model_folder
    if in_use not in cards:
        with suppress(InputError):
            cards[in_use] = read_card(in_use)

    def label(folder: Path) -> str:
        remarks = ["shipped"] if folder == DEFAULT_MODEL else ["not checked"] * ("check" not in cards[folder])
        remarks += ["in use"] * (folder == in_use)
        return plain(cards[folder]["name"] + (f" ({', '.join(remarks)})" if remarks else ""))

    folders = list(cards)
    chosen = st.radio(
        "Model", folders, folders.index(in_use) if in_use in cards else 0, label, label_visibility="collapsed"
    )
    if busy:
        watch_analysis()
    with st.container(horizontal=True):
        st.button(
            "Analyze all images with this model",
            on_click=use_model,
            args=(chosen,),
            disabled=busy or chosen == in_use,
            help="All mixes are then measured by one model. Your corrections are kept.",
        )
        st.download_button(
            "Download it",
            lambda: model_zip(chosen),
            f"{chosen.name}.zip",
            on_click="ignore",
            icon=":material/download:",
        )
    st.file_uploader(
        "Load a model from its zip",
        type="zip",
        key=(key := widget_key("model")),
        on_change=_load,
        args=(key,),
    )
    show_messages("models")


def _load(key: str) -> None:
    if upload := st.session_state.get(key):
        with taken([upload]), telling_errors("models"):
            folder = add_model(current_study().folder, upload.getvalue())
            tell("models", "success", f"{read_card(folder)['name']} is loaded. Choose it above.")
        reset_widgets()
