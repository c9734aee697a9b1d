import contextlib
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cementseg.micrograph import InputError
from cementseg.read.sheet import MAX_SHEET_BYTES, read_sheet
from cementseg.read.table import as_text

FILES = ["Control/001.tif", "GF/001.tif", "GF/Würfel.tif"]
EXPECTED = {
    "Control/001.tif": {"mix": "Control", "specimen": "1", "pixel_size_um": 0.5, "magnification": 1000},
    "GF/Würfel.tif": {"mix": "GF", "pixel_size_um": 1.234, "magnification": 5000},
}
CLEAN = "file,mix,specimen,pixel_size_um,magnification\n"
CLEAN += "Control/001.tif,Control,1,0.5,1000\nGF/Würfel.tif,GF,,1.234,5000\n"
TYPED = (
    "Cubes of May;;\r\n\r\n File Name ;MIX;Specimen ID;Pixel size (µm);Mag.\r\n"
    "C:\\SEM\\control\\001.TIF;control;1;0,5 µm;x1000\r\n;;;;\r\nWürfel;gf ;-;1,234;5.00 K X\r\n"
)


def read(text, files=FILES):
    return read_sheet(text.encode(), files)


def workbook(*tabs, merge=None):
    book = openpyxl.Workbook()
    for rows in tabs:
        tab = book.create_sheet()
        for row in rows:
            tab.append(row)
        if merge:
            tab.merge_cells(merge)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", [CLEAN, CLEAN.replace(",", "\t"), CLEAN.replace("\n", "\r"), TYPED, f"sep=;\n{TYPED}"]
)
def test_a_typed_sheet_reads_like_a_clean_one(text, encoding):
    sheet = read_sheet(text.encode(encoding), FILES)
    assert (sheet.images, sheet.problems) == (EXPECTED, [])


def test_a_workbook_reads_like_a_clean_sheet():
    images = [
        ["Cubes of May"],
        [None, "File", "Mix", "Specimen", "Pixel size [µm]", "Magnification (kx)"],
        [None, "Control\\001.tif", "Control", 1, "0,5", 1],
        [],
        [None, "Würfel.tif", "GF", None, 1.234, "x5000"],
    ]
    sheet = read_sheet(workbook([["notes"]], images, [["mix", "strength"], ["gf", 42.125]]), FILES)
    assert (sheet.images, sheet.strengths, sheet.problems) == (EXPECTED, [("GF", "", 42.125)], [])


def test_a_merged_cell_holds_for_all_its_rows():
    data = workbook([["file", "mix"], ["GF/001.tif", "Slag"], ["Würfel.tif"]], merge="B2:B3")
    assert [values["mix"] for values in read_sheet(data, FILES).images.values()] == ["Slag", "Slag"]


def test_an_uncalculated_formula_is_not_an_empty_cell():
    with pytest.raises(InputError, match=r"row 2.*'=1/2'"):
        read_sheet(workbook([["file", "pixel_size_um"], ["Würfel.tif", "=1/2"]]), FILES)


@pytest.mark.parametrize(
    "header",
    [
        "Pixel size (nm)",
        "pixel_size_nm",
        "PixelSizeNm",
        "Pixel size in nm",
        "Pixel size/nm",
        "Pixel size [nm/px]",
        "nm per pixel",
        "Scale (nm/pixel)",
    ],
)
def test_a_unit_in_the_header_is_honoured(header):
    sheet = read(f"file,{header}\nGF/001.tif,500\nWürfel.tif,2 um")
    assert [values["pixel_size_um"] for values in sheet.images.values()] == [0.5, 2]


def test_the_other_columns():
    sheet = read("file,Age (days),condition,modality,Microscope\nWürfel.tif,28,polished,BSE,JEOL 6510")
    assert sheet.images == {
        "GF/Würfel.tif": {"condition": "28 days polished", "modality": "sem", "instrument": "JEOL 6510"}
    }


def test_rows_and_columns_left_out_are_named():
    sheet = read("file,mix,operator\n001.tif,A,\nMS/001.tif,B,\nWürfel.jpg,C,\n,D,")
    assert sheet.images == {}
    named = [
        "'operator'",
        "line 2: '001.tif' fits Control/001.tif, GF/001.tif",
        "line 3: 'MS/001.tif'",
        "line 4",
        "line 5",
    ]
    assert all(part in problem for part, problem in zip(named, sheet.problems, strict=True))


def test_a_strength_counts_once_a_specimen_and_once_a_row_of_its_own():
    sheet = read(
        "file,mix,specimen,condition,Compressive strength (MPa)\n"
        "a.tif,GF,1,,40\nb.tif,gf,1,,40\nc.tif,GF,2,,40\nControl/d.tif,,,,35\n,GF,,7 d,30\n,GF,,7d,30 N/mm²",
        ["a.tif", "b.tif", "c.tif", "Control/d.tif"],
    )
    assert sheet.strengths == [("GF", "", 40)] * 2 + [("Control", "", 35)] + [("GF", "7 d", 30)] * 2


def test_summary_rows_and_stray_marks_make_no_new_mix():
    sheet = read("mix,strength\nSlag,40\nslag.,41\nSlag\u200b,42\nMean,41")
    assert sheet.strengths == [("Slag", "", 40), ("Slag", "", 41), ("Slag", "", 42)]


@pytest.mark.parametrize("label", ["Average", "GF mean", "SD", "Std. dev.", "CoV (%)", "Mean of 3"])
@pytest.mark.parametrize("header", ["specimen", "Test"])
def test_a_summary_beside_its_mix_is_no_strength_test(header, label):
    sheet = read(f"mix,{header},strength,notes\nGF,1,40,\nSD,1,44,mean of 3\nGF,{label},2.8,")
    assert sheet.strengths == [("GF", "", 40), ("SD", "", 44)]


def test_strengths_of_several_ages_side_by_side():
    sheet = read("Mix,7-day strength (MPa),Compressive strength at 28 d [psi],fc 90d,Comments\nGF,30,5000,-,")
    assert sheet.strengths == [("GF", "7-day", 30), ("GF", "28 d", pytest.approx(34.474, abs=1e-3))]
    assert sheet.problems == []


def test_treatments_and_ages_join_what_the_path_says():
    files = ["GF/7d/polished/1.tif", "GF/sulfate/2.tif"]
    sheet = read("file,Age (d),Exposure,Temperature (°C)\n1.tif,28.0,,400\n2.tif,,Sulfate,", files)
    assert [row["condition"] for row in sheet.images.values()] == [
        "28 d Temperature (°C) 400 polished",
        "sulfate",
    ]


def test_a_ditto_mark_repeats_the_cell_above():
    sheet = read_sheet(workbook([["file", "mix", "cube"], ["a", "GF", 2], ["b", '"', "ditto"]]), ["a", "b"])
    assert sheet.images == {name: {"mix": "GF", "specimen": "2"} for name in "ab"}


def test_mix_specimen_and_age_tell_namesakes_apart():
    files = [f"{mix}/{age}/cube{n}/1.tif" for mix in ("GF", "Slag") for age in ("7d", "28d") for n in (1, 2)]
    sheet = read("file,mix,cube,age,mag\n1.tif,gf,2,7 days,50\n1.tif,GF,1,,60\n1.tif,Lime,1,7d,70", files)
    assert {file: row["magnification"] for file, row in sheet.images.items()} == {"GF/7d/cube2/1.tif": 50}
    assert len(sheet.problems) == 2


def test_a_row_about_another_folder_fits_no_file():
    sheet = read_sheet(b"file,mix,pixel_size_um\nGF/1.png,GF,5", ["1.png"], ["Control/1.png"])
    assert sheet.images == {}
    assert "'GF/1.png' is not among the images" in sheet.problems[0]


@pytest.mark.parametrize("name", ["1.png", "control/1", "D:\\SEM\\Control\\1.png"])
def test_a_row_may_name_the_input_folder(name):
    data = f"file,pixel_size_um\nGF/1.png,5\n{name},2".encode()
    assert read_sheet(data, ["1.png"], ["Control/1.png"]).images == {"1.png": {"pixel_size_um": 2}}


@pytest.mark.parametrize("name", ["GF/1.png", "1 (2).png"])
def test_a_renumbered_file_is_found_by_either_name(name):
    data = f"file,specimen\n{name},B".encode()
    sheet = read_sheet(data, ["1.png", "1 (2).png"], ["Control/1.png", "GF/1.png"])
    assert sheet.images == {"1 (2).png": {"specimen": "B"}}


def test_a_strength_takes_its_mix_from_the_input_folder():
    assert read_sheet(b"file,strength_mpa\n1.png,40", ["1.png"], ["GF/1.png"]).strengths == [("GF", "", 40)]


def test_strength_in_psi():
    assert read("mix,Strength (psi)\nGF,5000").strengths == [("GF", "", pytest.approx(34.474, abs=1e-3))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a.tif,GF", "no header"),
        ("file,pixel size\na.tif,0.5", r"line 2.*'0\.5' has no unit"),
        ("file,pixel size (Å)\na.tif,5", "line 2.*unknown unit"),
        ("file,pixel_size_um\n\na.tif,fine", "line 3.*'fine'"),
        ("file,pixel_size_um\na.tif,0", "above zero"),
        ("file,pixel_size_um\na.tif,1,5", "line 2.*more cells"),
        ('file,pixel_size_um\na.tif,"1,234"', r"1\.2340 or 1234"),
        ("file;pixel_size_nm\na.tif;0,5\nb.tif;1.250", r"line 3.*1\.2500 or 1250"),
        ('file,mix\na.tif,"GF\nb.tif,GF', "line 2.*never closed"),
        ("file,modality\na.tif,xray", "sem or photo"),
        ("file,mix\nWürfel.tif,A\nGF/Würfel.tif,B", "line 3.*'B'.*'A'"),
        ("file,Pixel size (nm),Pixel size (um)", "both mean"),
        ("mix,strength\nGF,5000", "not a strength"),
        ("mix,strength (kN)\nGF,50", "not a strength"),
        ("mix,strength\nGF,40\n,41", "line 3.*no mix"),
    ],
)
def test_unusable_sheets_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [
        (b"\xd0\xcf\x11\xe0", 9, r"\.xls"),
        (b"PK\x03\x04", 9, "cannot be read"),
        (b"", MAX_SHEET_BYTES + 1, "10 MB"),
    ],
)
def test_other_files_are_refused(start, size, message):
    with pytest.raises(InputError, match=message):
        read_sheet(start + bytes(size), FILES)


@given(st.text("aZ,;\n1µμü²×éÅ°試料бетон", max_size=30))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert as_text(f"file,{text}".encode()) == f"file,{text}"


@given(st.text('ax1,;."\n\r\0 -', max_size=30))
def test_any_rows_are_read_or_refused(rows):
    with contextlib.suppress(InputError):
        assert set(read(f"file,mag,pixel_size_um,mix,strength\n{rows}", ["a.tif"]).images) <= {"a.tif"}
