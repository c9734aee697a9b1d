"""Beside the editor: the choice of image, its numbers, and what can be set for it."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from cementseg.compare.wording import count, number
from cementseg.micrograph import InputError
from cementseg.report.readable import area_text, scale_text
from cementseg.segment.model import Model
from cementseg.segment.threshold import HIGHEST, LOWEST
from cementseg.study import corrections
from cementseg.study.outlines import Face, Region
from cementseg.study.reviewing import Measured, is_editable
from cementseg.study.store import Store
from cementseg.study.study import Study
from cementseg.ui.gallery import badges
from cementseg.ui.review.queue import Queue
from cementseg.ui.text import plain

_BLIND_HELP = (
    "Hides names, mixes and data bars, and shuffles the images, so that hopes cannot sway the brush."
)
_THRESHOLD_HELP = "Lower finds more. It holds for this image, until another model measures it."


def chooser(study: Study, queue: Queue, images: pd.DataFrame) -> None:
    st.selectbox(
        f"Image {queue.places[queue.picture] + 1} of {len(queue.files)}, {images.accepted.sum()} accepted",
        queue.files,
        format_func=queue.name,
        **queue.on_change("choice", queue.picture, queue.go_to),
    )
    st.toggle("Blind", help=_BLIND_HELP, **queue.on_change("blind", queue.blind, study.set_blind))


def panel(study: Study, queue: Queue, row: pd.Series) -> None:
    """`row` is the image's in images.csv."""
    _numbers(row, queue.blind)
    if queue.seen and is_editable(queue.seen[1]):
        _mask_settings(study, queue, queue.seen)
        _outlines(study, queue, queue.seen)
    _leave_out(study, queue, row)


def _numbers(row: pd.Series, blind: bool) -> None:
    area = area_text(row.crack_area_um2, row.crack_area_px)
    st.markdown(f"**{area}**, {number(100 * row.crack_area_fraction)}% of the sample  \n{badges(row)}")
    lines = [f"{row.crack_area_px:,.0f} px in {count(row.crack_count, 'crack')}", f"Scale: {scale_text(row)}"]
    if not blind:  # a message may name another file
        groups = (row.mix or "No mix", f"specimen {row.specimen or 'not known'}", row.condition)
        lines = [", ".join(filter(None, groups)), *lines, row.message]
    st.caption("  \n".join(map(plain, filter(None, lines))))


def _mask_settings(study: Study, queue: Queue, seen: Measured) -> None:
    review, result = seen[0].review, seen[1]
    if result.probability:
        threshold = review.threshold_for(result.model) or result.threshold
        st.slider(
            f"Threshold (the model's is {result.threshold:g})",
            LOWEST,
            HIGHEST,
            step=0.01,
            help=_THRESHOLD_HELP,
            **queue.on_change(
                "threshold",
                threshold,
                lambda value: _save(study, queue, seen, corrections.set_threshold, round(value, 2)),
            ),
        )
    if review.strokes or review.threshold:
        with st.popover("Revert the mask…", width="stretch"):
            st.write("Drop all strokes and the threshold of this image? This cannot be undone.")
            revert = (study, queue, seen, corrections.revert)
            st.button("Revert", queue.key("revert"), type="primary", on_click=_save, args=revert)


def _outlines(study: Study, queue: Queue, seen: Measured) -> None:
    def offer(what: str, remove: Callable[..., None], *values: Any) -> None:
        st.button(
            f"Remove {what}", queue.key(what), None, remove, values, type="tertiary", icon=":material/close:"
        )

    def keep(regions: Sequence[Region], face: Face | None) -> None:
        def change(store: Store, now: Measured) -> Measured:
            return corrections.set_outlines(store, now, regions, face, Model(study.model_folder))

        queue.turn += 1  # or a second click would remove the outline that takes this place
        _save(study, queue, seen, change)

    regions, face = seen[0].review.regions, seen[0].review.face
    for at, region in enumerate(regions):
        offer(
            f"{'kept region' if region.keep else 'cut-out'} {at + 1}",
            keep,
            regions[:at] + regions[at + 1 :],
            face,
        )
    if face:
        offer(f"the {face.edge_um / 1000:g} mm cube face", keep, regions, None)
    elif "pixel_size_um" in seen[0].typed:
        offer("your scale", study.edit, {queue.file: {"pixel_size_um": None}})


def _leave_out(study: Study, queue: Queue, row: pd.Series) -> None:
    with st.popover("Leave out or delete…", width="stretch"):
        if row.left_out.startswith("copy of "):
            st.write("It is a copy of another image, and enters no statistic.")
        elif row.left_out:
            st.write("It enters no statistic." if queue.blind else plain(f"Left out: {row.left_out}"))
            st.button(
                "Count it again",
                queue.key("count"),
                on_click=study.edit,
                args=({row.file: {"left_out": ""}},),
            )
        else:
            st.text_input(
                "Leave it out of the statistics because",
                placeholder="out of focus",
                **queue.on_change("reason", "", lambda reason: study.edit({row.file: {"left_out": reason}})),
            )
        if st.button("Delete from the study…"):
            _confirm_deletion(study, row.file, queue.name(queue.picture))


@st.dialog("Delete image")
def _confirm_deletion(study: Study, file: str, name: str) -> None:
    st.write(f"Delete {plain(name)} from this study, with its mask and corrections? Your own file stays.")
    if st.button("Delete", type="primary"):
        study.remove([file])
        st.rerun()


def _save(study: Study, queue: Queue, seen: Measured, change: Callable[..., Measured], *values: Any) -> None:
    if queue.seen and queue.seen[0].file == seen[0].file:  # it has the strokes made since
        seen = queue.seen
    try:
        queue.seen = change(study.store, seen, *values)
    except (InputError, OSError) as error:
        queue.notices.append(str(error))
