"""Analyze: add images, confirm what they show, and find their cracks."""

import streamlit as st

from cementseg.ui.details import details_table
from cementseg.ui.downloads import csv_button
from cementseg.ui.frame import open_page
from cementseg.ui.gallery import gallery
from cementseg.ui.progress import analyze_button, load_model_ahead
from cementseg.ui.session import current_results, current_worker
from cementseg.ui.uploads import example_button, uploaders

open_page("Analyze")
busy = current_worker().pace is not None  # asked first: a run that ends after this still redraws the page
results = current_results()
images = results.images
if images.empty:
    st.write("Add SEM images or photographs of cement to measure their cracks in µm² and compare mixes.")
    example_button()

st.header("1. Add images")
uploaders()
if images.empty or (images.status == "pending").any():
    load_model_ahead()
if images.empty:
    st.stop()

st.header("2. Confirm what they show")
details_table(images)

st.header("3. Find the cracks")
analyze_button(busy)
if (images.status != "pending").any():
    with st.container(horizontal=True, vertical_alignment="center"):
        csv_button("images")
        if st.button("Compare the mixes", type="tertiary", icon=":material/arrow_forward:"):
            st.switch_page("pages/compare.py")
    gallery(results)
