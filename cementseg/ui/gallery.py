"""Overlays, each with its area and where its scale came from."""

import math
from typing import Any

import streamlit as st

from cementseg.compare.wording import area_unit, count, number
from cementseg.micrograph import InputError
from cementseg.report.readable import area_text, scale_text
from cementseg.report.results import Results
from cementseg.ui.review.queue import ask_for
from cementseg.ui.session import current_study
from cementseg.ui.text import plain

_ACROSS, _A_PAGE = 3, 12


def gallery(results: Results) -> None:
    images = results.images
    if len(failed := images[images.status == "failed"]):
        st.error(f"{count(len(failed), 'file')} could not be analysed.")
        st.dataframe({"File": failed.file, "Cause": failed.message}, hide_index=True)
    images = images[images["mask"] != ""]
    if images.empty:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        mix = st.selectbox(
            "Show",
            images.mix.unique(),
            None,
            format_func=lambda name: name or "No mix",
            placeholder="All mixes",
            width=220,
        )
        images = images if mix is None else images[images.mix == mix]
        pages = math.ceil(len(images) / _A_PAGE)
        page = st.number_input(f"Page (of {pages})", 1, pages, width=160) if pages > 1 else 1
        if st.toggle("Doubtful images first"):
            images = images.sort_values("review_flag", ascending=False, kind="stable")
    for at, row in enumerate(images.iloc[(page - 1) * _A_PAGE : page * _A_PAGE].itertuples()):
        if at % _ACROSS == 0:
            columns = st.columns(_ACROSS)
        with columns[at % _ACROSS]:
            _card(row, results)


def badges(row: Any) -> str:
    """Where an image stands in its review, as Markdown."""
    holding = {
        ":green-badge[Accepted]": row.accepted,
        ":blue-badge[Corrected]": row.corrected,
        ":red-badge[Left out]": row.left_out,
    }
    for flag in filter(None, row.review_flag.split("; ")):
        holding[f":orange-badge[:material/visibility: {flag.capitalize()}]"] = not row.accepted
    return " ".join(badge for badge, holds in holding.items() if holds)


def _card(row: Any, results: Results) -> None:
    try:
        st.image(results.preview(row.file), width="stretch")
    except InputError as error:
        st.error(plain(str(error)))
    area = area_text(row.crack_area_um2, row.crack_area_px)
    lines = [f"**{area}**, {number(100 * row.crack_area_fraction)}% of the sample", plain(row.file)]
    st.markdown("  \n".join(lines))
    lines = [f"Scale: {scale_text(row)}"]
    if row.crack_area_um2_high > 0:
        factor, unit = area_unit(row.crack_area_um2)
        low, high = (number(factor * end) for end in (row.crack_area_um2_low, row.crack_area_um2_high))
        lines.append(f"Threshold sensitivity: {low} to {high} {unit}")
    lines += [row.message, row.left_out and f"Left out: {row.left_out}"]
    st.caption("  \n".join(filter(None, [*map(plain, lines), badges(row)])))
    if st.button("Zoom in and correct", key=f"open_{row.file}", type="tertiary", icon=":material/zoom_in:"):
        ask_for(row.file, row.sha256)
        st.switch_page("pages/review.py")
    if row.scale_source == "scale bar" and (bar := _scale_bar(row.file, row.sha256)):
        st.image(bar[0], plain(f"Read as {bar[1]}"))


@st.cache_data(max_entries=200, show_spinner=False)
def _scale_bar(file: str, sha256: str) -> tuple[bytes, str] | None:
    return current_study().scale_bar(file)
