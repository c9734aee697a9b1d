"""The table in which mix, specimen and scale are confirmed. Each edit is saved as it is made."""

from typing import Any

import pandas as pd
import streamlit as st

from cementseg.compare.wording import count
from cementseg.read.units import parse_length_um
from cementseg.report.readable import scale_text
from cementseg.study.records import Details
from cementseg.ui.messages import show_messages, telling_errors
from cementseg.ui.session import current_study, reset_widgets, widget_key
from cementseg.ui.uploads import mixes_on_offer

_PIXEL_HELP = "The width of one pixel with its unit, such as 0.5 µm or 80 nm. It wins over the file's own."
_COLUMNS: dict[str, Any] = {
    "file": st.column_config.TextColumn("File", disabled=True, pinned=True),
    "mix": st.column_config.TextColumn("Mix", width=80, help="Control, GF, GF+MS or any other name."),
    "specimen": st.column_config.TextColumn("Specimen", width=98, help="The cube that the image is from."),
    "condition": st.column_config.TextColumn(
        "Condition", width=98, help="Age, load or preparation: what must not be pooled."
    ),
    "magnification": st.column_config.NumberColumn(
        "Magnification", width=120, min_value=0.001, format="%.6g×"
    ),
    "pixel_size_um": st.column_config.TextColumn("Your pixel size", width=125, help=_PIXEL_HELP),
    "scale": st.column_config.TextColumn("Scale in use", disabled=True, width=215),
    "modality": st.column_config.SelectboxColumn("Kind", width=55, options=["sem", "photo"]),
    "left_out": st.column_config.TextColumn(
        "Left out because", help="Any reason keeps the image out of the statistics."
    ),
    "instrument": st.column_config.TextColumn(
        "Instrument", help="Images of one instrument share a calibration."
    ),
}


def details_table(images: pd.DataFrame) -> None:
    shown = images.assign(
        pixel_size_um=[f"{size:.6g} µm" if size > 0 else "" for size in images.given_pixel_size_um],
        scale=[scale_text(row) for row in images.itertuples()],
    )[list(_COLUMNS)]
    # The editor remembers edits by row number, so it starts afresh when the rows change.
    key = widget_key(f"details_{hash(tuple(images.file))}")
    st.data_editor(
        shown,
        key=key,
        column_config=_COLUMNS,
        hide_index=True,
        placeholder="",
        on_change=_save_edits,
        args=(key, list(images.file)),
    )
    show_messages("details")
    if unnamed := int((images.mix == "").sum()):
        st.caption(
            f"No mix is named for {count(unnamed, 'image')}. Type it in the table, or set many at once below."
        )
    with st.expander("Change or remove many images at once"):
        _edit_many(images)
    with st.expander("Scale from magnification"):
        _reference_widths(images)


def _parsed(cells: Details) -> Details:
    if "pixel_size_um" in cells:
        text = (cells["pixel_size_um"] or "").strip()
        return cells | {"pixel_size_um": parse_length_um(text) if text else None}
    return cells


def _save_edits(key: str, files: list[str]) -> None:
    """The editor reports all its edits each time; only the new ones are saved."""
    edits = {
        (row, name): value
        for row, cells in st.session_state[key]["edited_rows"].items()
        for name, value in cells.items()
    }
    saved = st.session_state.get(f"{key}_saved", {})
    st.session_state[f"{key}_saved"] = edits
    changes: dict[str, Details] = {}
    for (row, name), value in edits.items() - saved.items():
        changes.setdefault(files[int(row)], {})[name] = value
    with telling_errors("details"):
        current_study().edit({file: _parsed(cells) for file, cells in changes.items()})
        if all(edits.values()):
            return
    reset_widgets()  # to show what holds after a refused or an emptied cell


def _edit_many(images: pd.DataFrame) -> None:
    part = st.text_input("Images whose file name contains", key=widget_key("many"), placeholder="All images")
    files = list(images.file[images.file.str.contains(part, case=False, regex=False)])
    columns = st.columns(5)
    cells = {
        "mix": columns[0].selectbox(
            "Mix", mixes_on_offer(), None, key=widget_key("mix"), accept_new_options=True, placeholder=""
        ),
        "specimen": columns[1].text_input("Specimen", key=widget_key("specimen")),
        "condition": columns[2].text_input("Condition", key=widget_key("condition")),
        "magnification": columns[3].number_input(
            "Magnification", 0.001, value=None, format="%g", key=widget_key("magnification")
        ),
        "pixel_size_um": columns[4].text_input(
            "Pixel size",
            key=widget_key("size"),
            help="With its unit. As `--pixel-size`, it serves the images that have no scale of their own.",
        ),
    }
    with st.container(horizontal=True):
        if st.button(f"Set for {count(len(files), 'image')}", disabled=not files):
            with telling_errors("details"):
                study, given = (
                    current_study(),
                    _parsed({name: value for name, value in cells.items() if value}),
                )
                size = given.pop("pixel_size_um", None)
                study.edit(dict.fromkeys(files, given))
                if size:
                    study.set_fallback_pixel_size(files, size)
                reset_widgets()
            st.rerun()
        if st.button(f"Remove {count(len(files), 'image')}…", disabled=not files):
            _confirm_removal(files)


@st.dialog("Remove images")
def _confirm_removal(files: list[str]) -> None:
    st.write(
        f"Remove {count(len(files), 'image')} from this study, with masks, corrections and details? "
        "Your own files stay."
    )
    st.dataframe({"File": files}, height=180)
    if st.button("Remove", type="primary"):
        current_study().remove(files)
        reset_widgets()
        st.rerun()


def _reference_widths(images: pd.DataFrame) -> None:
    st.write(
        "A magnification gives a scale only with the instrument's reference width. Type the pixel size of "
        "**one** image in the table and the width is learnt for all images like it. Or type it here: it is "
        "magnification × width of the field, often 127 mm."
    )
    study = current_study()
    widths = study.reference_widths_mm
    with st.container(horizontal=True, vertical_alignment="bottom"):
        instrument = st.selectbox(
            "Instrument", sorted(set(images.instrument)), format_func=lambda name: name or "Not named"
        )
        width = st.number_input(
            "Reference width (mm)",
            10.0,
            2000.0,
            widths.get(instrument),
            placeholder="Learnt from images",
            key=widget_key(f"width_{instrument}"),
        )
        if st.button("Save width"):
            study.set_reference_width(instrument, width)
            st.rerun()
