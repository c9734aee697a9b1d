"""Download buttons. Each file is made from the study at the click, so none is stale or made in vain."""

from collections.abc import Callable

import streamlit as st

from cementseg.micrograph import InputError
from cementseg.report import export
from cementseg.report.html import report_bytes
from cementseg.report.results import Results
from cementseg.report.tables import TABLES, csv_bytes, workbook_bytes
from cementseg.ui.session import current_results, current_study, results_of
from cementseg.ui.text import plain

MOST_ZIPPED_PIXELS = 400e6  # a download is held in memory, and an overlay takes up to 2 bytes a pixel


def download_button(
    label: str, file_name: str, make: Callable[[Results], bytes], disabled: bool = False
) -> None:
    study = current_study()  # looked up now: the click is served outside the user's session
    st.download_button(
        label,
        lambda: make(results_of(study)),
        file_name,
        on_click="ignore",
        icon=":material/download:",
        disabled=disabled,
    )


def csv_button(name: str, decimal_comma: bool = False) -> None:
    """A button for one of `TABLES`."""
    download_button(
        f"{name}.csv", f"{name}.csv", lambda results: csv_bytes(TABLES[name](results), decimal_comma)
    )


def all_downloads() -> None:
    images = current_results().images
    too_many = bool((images.width_px.astype(float) * images.height_px).sum() > MOST_ZIPPED_PIXELS)
    with st.container(horizontal=True):
        download_button("Report (HTML)", "report.html", report_bytes)
        download_button("Workbook (xlsx)", "results.xlsx", workbook_bytes)
        download_button("Figures (SVG, PNG)", "figures.zip", _zipped(export.figure_files))
        download_button("Masks", "masks.zip", _zipped(export.mask_files))
        download_button("Overlays", "overlays.zip", _zipped(export.overlay_files), disabled=too_many)
    if too_many:
        st.caption("The overlays are too large for one download. Save them in the study folder, below.")
    decimal_comma = st.toggle("Decimal comma in CSV files (0,5 with ; between columns)")
    with st.container(horizontal=True):
        for name in TABLES:
            csv_button(name, decimal_comma)
    if st.button("Save everything in the study folder", icon=":material/save:"):
        _save_everything(decimal_comma)


def _zipped(files: Callable[[Results], export.Files]) -> Callable[[Results], bytes]:
    return lambda results: export.zip_bytes(files(results))


def _save_everything(decimal_comma: bool) -> None:
    try:
        with st.spinner("Writing…"):
            folder = current_study().save_everything(decimal_comma)
    except InputError as error:
        st.error(plain(str(error)))
    else:
        st.success(f"Saved in {plain(str(folder))}")
