from pathlib import Path
from types import SimpleNamespace

import streamlit as st

from cementseg.compare.design import Design
from cementseg.study.pace import Pace
from cementseg.ui import session
from tests.ui.pages import opened_script

PAGE = Path(__file__).parents[2] / "pages" / "compare.py"


def opened():
    return opened_script(PAGE)


def headline(page):
    return page.markdown[0].value.replace("\\", "").strip("*")


def test_an_empty_study_points_to_analyze():
    assert "Analyze" in opened().info[0].value


def test_answers_are_kept_and_change_the_sentence_at_once(study):
    page = opened()
    assert headline(page).startswith("In the imaged fields, GF has 50% less")
    page.selectbox("design_fields").select("grid").run()
    page.selectbox("design_reference_mix").select("GF").run()
    assert study.design == Design("grid", "GF")
    assert headline(page).startswith("Control has 100% more")


def test_findings_are_marked_as_unfinished_during_an_analysis(study, monkeypatch):
    assert not opened().warning
    busy = SimpleNamespace(pace=Pace(7), error="", stop=print, wait=lambda seconds: None)
    monkeypatch.setattr(session, "_worker", lambda folder: busy)
    assert "still being analysed" in opened().warning[0].value


def test_looking_changes_no_answer(study):
    study.set_design(Design("aimed", "Gone", "2"))
    assert opened().selectbox("design_primary_band").value == "2 µm"
    assert study.design == Design("aimed", "Gone", "2")


def test_a_filter_changes_the_tables_and_no_verdict(study):
    page = opened()
    before = headline(page)
    page.multiselect[0].select("2 µm").run()
    assert page.dataframe[0].value["Total crack area"].tolist() == ["800 µm²"]
    assert headline(page) == before


def test_a_download_is_made_at_the_click(study, monkeypatch):
    makers = {}
    monkeypatch.setattr(st, "download_button", lambda label, make, name, **_: makers.update({name: make}))
    opened().toggle[0].set_value(True).run()
    study.edit({"GF/cube1/a.tif": {"mix": "Added later"}})
    assert b"Added later;" in makers["mixes.csv"]()
    assert makers["masks.zip"]().startswith(b"PK")


def test_everything_is_saved_in_the_study(study):
    opened().button[0].click().run()
    assert len(list(study.folder.glob("saved/*/overlays/*/*/*.png"))) == 7
