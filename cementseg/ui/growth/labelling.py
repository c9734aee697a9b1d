"""The frame slider, and drawing a frame's label."""

from pathlib import Path

import streamlit as st

from cementseg.growth.frames import shown
from cementseg.growth.results import Growth
from cementseg.micrograph import BoolImage, GreyImage, InputError, Scale
from cementseg.read.decode import decode
from cementseg.read.matching import some
from cementseg.report.overlay import draw_overlay
from cementseg.study.sequence import Sequence, draw_labels, saved_sequence
from cementseg.ui.editor import Action, mask_editor
from cementseg.ui.growth.inputs import change
from cementseg.ui.messages import show_messages
from cementseg.ui.session import current_folder, current_model, current_study, widget_key
from cementseg.ui.text import plain

_ACTIONS = (Action("cancel", "Cancel", "Escape"), Action("save", "Save the label", "Enter"))


def frame_view(sequence: Sequence, growth: Growth | None) -> None:
    show_messages("growth")
    labelled = [name for name in sequence.names if name in sequence.labels]
    advice = f"Labelled: {some(labelled)}." if labelled else "No frame has a label yet."
    if (best := _suggestion(sequence, growth)) is not None:
        advice += f" The best to label next is frame {best + 1}, {sequence.names[best]}."
    st.write(plain(advice))
    try:
        if (index := st.session_state.get(widget_key("editing"))) is None:
            _browse(sequence, growth, best)
        else:
            _edit(sequence, growth, index)
    except InputError as error:
        st.error(plain(str(error)))


def _suggestion(sequence: Sequence, growth: Growth | None) -> int | None:
    if growth:
        return None if sequence.outdated else growth.next_to_label
    last = len(sequence.names) - 1
    wanted = (at for at in (last, last // 2) if sequence.names[at] not in sequence.labels)
    return next(wanted, None) if len(sequence.labels) < 2 else None


def _browse(sequence: Sequence, growth: Growth | None, best: int | None) -> None:
    count = len(sequence.names)
    index = st.slider("Frame", 1, count, count if best is None else best + 1) - 1
    name, mask = sequence.names[index], _known_mask(sequence, growth, index)
    scale = Scale(**sequence.scale) if sequence.scale else None
    grey = _grey(current_folder(), sequence.files[index % len(sequence.files)], index)
    cracks = sequence.sample & (False if mask is None else mask)
    st.image(draw_overlay(grey, cracks, sequence.excluded_boxes, scale, 1600), plain(name), width=800)
    with st.container(horizontal=True):
        st.button(
            "Edit this label" if name in sequence.labels else "Label this frame",
            on_click=st.session_state.__setitem__,
            args=(widget_key("editing"), index),
        )
        if name in sequence.labels:
            st.button(
                "Remove this label", on_click=change, args=(lambda store: draw_labels(store, {name: None}),)
            )


def _edit(sequence: Sequence, growth: Growth | None, index: int) -> None:
    name, key = sequence.names[index], widget_key("start")
    grey = _grey(current_folder(), sequence.files[index % len(sequence.files)], index)
    if st.session_state.get("growth_start", [None])[0] != key:
        if (mask := _known_mask(sequence, growth, index)) is None:
            mask = current_model().mask(current_model().probability(grey, sequence.sample))
        st.session_state.growth_start = key, mask

    def act(action: str, mask: BoolImage) -> None:
        change(lambda store: draw_labels(store, {name: mask} if action == "save" else {}))

    st.caption(f"{plain(name)}: mark every crack, and nothing else. What is marked to begin with is a guess.")
    mask_editor(
        grey,
        st.session_state.growth_start[1],
        key="growth_editor",
        picture=key,
        sample=sequence.sample,
        actions=_ACTIONS,
        on_action=act,
    )


def _known_mask(sequence: Sequence, growth: Growth | None, index: int) -> BoolImage | None:
    store = current_study().store
    if (name := sequence.names[index]) in sequence.labels:
        return sequence.label(store, name)
    found = list(growth.measured["mask"][growth.measured.file == name]) if growth else []
    return decode(store.get(f"export/{found[0]}")).pixels > 0 if found else None


@st.cache_data(max_entries=4, show_spinner=False)
def _grey(study: Path, file: str, index: int) -> GreyImage:
    """The arguments name the picture for the cache."""
    store = current_study().store
    sequence = saved_sequence(store)
    assert sequence
    return shown(sequence.frames(store)[index])
