"""Compare: does one mix crack less than another?"""

import streamlit as st

from cementseg.compare.measures import MEASURES, headline_measure
from cementseg.report import readable
from cementseg.report.figures import all_figures
from cementseg.ui.compare_design import design_questions
from cementseg.ui.compare_figures import show_figure
from cementseg.ui.compare_tables import filtered, show_biases, show_findings, show_table
from cementseg.ui.downloads import all_downloads
from cementseg.ui.frame import open_page
from cementseg.ui.progress import watch_analysis
from cementseg.ui.session import current_results, current_worker

open_page("Compare")
if current_worker().pace:
    st.warning("Images are still being analysed, so what follows will change.")
    watch_analysis()
results = current_results()
if results.comparison.images.empty:
    st.info("Nothing to compare yet. Add images, or load the example study, on the Analyze page.")
    st.stop()

design_questions(results.comparison)
show_findings(results.comparison)

st.header("Crack area by mix and magnification")
shown = filtered(results.comparison)
figures = all_figures(results, shown)
show_table(readable.overview(shown.overview))
show_figure(figures, "every_image", results)

st.header("Mixes")
measures = sorted(MEASURES.values(), key=lambda measure: measure is not headline_measure(results.design))
views = {measure.column: measure.name.capitalize() for measure in measures}
views |= {"width_distribution": "Width distribution", "orientation_rose": "Orientation"}
for name, tab in zip(views, st.tabs(list(views.values())), strict=True):
    with tab:
        show_figure(figures, name, results)
show_table(readable.mixes(results.with_strength(shown.mixes)))
show_table(readable.strengths(results.unmatched_strengths))
if len(shown.comparisons):
    with st.expander("Every pair, with intervals and p-values"):
        show_table(readable.comparisons(shown.comparisons))

st.header("Check of the segmentation")
show_biases(results.comparison.check)
st.caption("To measure the masks' bias, or narrow its intervals, choose Check the model on the Review page.")

st.header("Downloads")
all_downloads()
