import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from cementseg.report import tables
from tests.compare.studies import mix, results, table


@pytest.mark.parametrize("dtype", [object, "string"])
def test_csv_keeps_text_text_and_numbers_numbers(dtype):
    names = pd.Series(["=1+1", "-5 °C", "@A1", "GF+MS µm²", None], dtype=dtype)
    written = tables.csv_bytes(pd.DataFrame({"mix": names, "difference": [-1.5, 0.1 + 0.2, 3, np.nan, 1]}))
    assert written.decode() == (
        "\ufeffmix,difference\r\n'=1+1,-1.5\r\n'-5 °C,0.3\r\n'@A1,3\r\nGF+MS µm²,\r\n,1\r\n"
    )


def test_decimal_comma_leaves_text_alone():
    written = tables.csv_bytes(
        pd.DataFrame({"file": ["a.png", "b;c.png"], "x": [-1.5, 2]}), decimal_comma=True
    )
    assert written.decode("utf-8-sig").splitlines() == ["file;x", "a.png;-1,5", '"b;c.png";2']


def test_workbook_holds_no_formula():
    study = results(table(mix("#N/A", [2, 2.1]), mix("=1+1\x07", [1, 1.1])))
    book = load_workbook(io.BytesIO(tables.workbook_bytes(study)))
    assert book.sheetnames == ["findings", *tables.TABLES]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "b", "inlineStr"}
    first = dict(zip(*list(book["comparisons"].values)[:2], strict=False))
    assert (first["mix_b"], first["difference"]) == ("=1+1", pytest.approx(-0.01))


def test_a_table_too_long_for_a_sheet_continues(monkeypatch):
    monkeypatch.setattr(tables, "SHEET_ROWS", 2)
    book = load_workbook(io.BytesIO(tables.workbook_bytes(results(table(mix("A", [1, 2, 3]))))))
    assert [book[name].max_row for name in ("cracks", "cracks 2")] == [3, 2]


def test_strength_stands_beside_its_mix_and_condition():
    images = table(mix("A", [1], condition="7 d"), mix("A", [1], condition="28 d"), mix("B", [1]))
    study = results(images, strengths=[("A", "", 40), ("A", "", 44), ("A", "7 d", 30), ("B", "90 d", 60)])
    found = tables.TABLES["mixes"](study).set_index(["mix", "condition"])
    assert found.strength_mpa.dropna().to_dict() == {("A", "7 d"): 30, ("A", "28 d"): 42}
    assert found.strength_mpa_sd["A", "28 d"] == pytest.approx(8**0.5)
    assert study.unmatched_strengths.strength_mpa.tolist() == [60]


def test_a_long_table_is_written_whole_and_in_order():
    lines = tables.csv_bytes(pd.DataFrame({"crack": range(45_000)})).decode("utf-8-sig").split()
    assert lines == ["crack", *map(str, range(45_000))]
