import pytest
from hypothesis import given
from hypothesis import strategies as st

from cementseg.read.mix_level import top_folder_is_mix
from cementseg.read.names import Naming, propose, unify, unify_specimens


@pytest.mark.parametrize(
    ("file", "mix", "specimen", "magnification"),
    [
        ("GF/cube2/field_07.jpg", "GF", "cube2", None),
        ("gf/001.tif", "GF", "", None),
        ("Slag/north/a.tif", "Slag", "north", None),
        ("石灰/試料2/a.tif", "石灰", "試料2", None),
        ("GF/x500/a.tif", "GF", "", 500),
        ("GF/cube1/2kx/a.tif", "GF", "cube1", 2000),
        ("x500/GF/a_x1000.tif", "GF", "", 1000),
        ("GF x500/a.tif", "GF", "", 500),
        ("GF/SEM images/a.tif", "GF", "", None),
        ("GF/cube1/area 3/a.tif", "GF", "cube1", None),
        ("Lime/beam1/core2/a.tif", "Lime", "beam1", None),
        ("GF_cube2/a.tif", "GF", "cube2", None),
        ("GF/cube2_x500_1.tif", "GF", "cube2", 500),
        ("GF/specimen_01.tif", "GF", "", None),
        ("GF/Control_x500.tif", "GF", "", 500),
        ("cube1/GF_x500.tif", "GF", "cube1", 500),
        ("GF_x500_3.jpg", "GF", "", 500),
        ("GF 3 x500.jpg", "GF", "", 500),
        ("GF 500x 30.jpg", "GF", "", 500),
        ("GFx500.jpg", "GF", "", 500),
        ("x500_GF_3.jpg", "GF", "", 500),
        ("gf_ms_5.00 K X (2).jpg", "GF+MS", "", 5000),
        ("Control + GF + MS x500.jpg", "GF+MS", "", 500),
        ("Control + GF x1,000.jpg", "GF", "", 1000),
        ("Control_2.jpg", "Control", "", None),
        ("Control2.jpg", "Control", "", None),
        ("GF_2.jpg", "GF", "", None),
        ("GF_cube2_x500_3.jpg", "GF", "cube2", 500),
        ("GF_S2_x500_3.jpg", "GF", "S2", 500),
        ("GF 0.5% x500.jpg", "GF 0.5%", "", 500),
        ("FA20_x500_3.jpg", "FA20", "", 500),
        ("FA_20_x500_3.jpg", "FA_20", "", 500),
        ("FA20_3.jpg", "FA20", "", None),
        ("Mix 2 x500.jpg", "Mix 2", "", 500),
        ("Slag_x500_3.jpg", "Slag", "", 500),
        ("IMG_0012_x500.jpg", "", "", 500),
        ("simulated_x500_1.png", "", "", 500),
        ("sample-１_1200倍(x1.2k).tif", "", "", 1200),
    ],
)
def test_one_path(file, mix, specimen, magnification):
    assert propose([file]) == [Naming(mix, specimen, magnification)]


def test_camera_and_microscope_names_give_nothing():
    stems = "IMG_0012 image10 image10_13_1 DSC00012 P1010001 800_020 SEM_01 Picture1 a 20240105_101500"
    stems += (
        " scan_1024x768 rsciio_512pix tile_x100_y200 y03_x12 crack_x2 matrix500 C1-3_A_m06 prism_40x40x160"
    )
    assert set(propose([f"{stem}.tif" for stem in stems.split()])) == {Naming("", "", None)}


def test_runs_of_numbered_files_name_mixes():
    files = ["Slag_1.jpg", "slag_2.jpg", "Fly ash_1.jpg", "Fly ash_2.jpg"]
    assert [naming.mix for naming in propose(files)] == ["Slag", "Slag", "Fly ash", "Fly ash"]


def test_a_folder_around_the_mixes_is_no_mix():
    assert [n.mix for n in propose(["thesis/Control/a.tif", "thesis/Slag/a.tif"])] == ["Control", "Slag"]
    assert [n.mix for n in propose(["thesis/A/1/a.tif", "thesis/B/1/a.tif"])] == ["A", "B"]
    assert [n.mix for n in propose(["thesis/GF_x500.tif", "thesis/FA20_x500.tif"])] == ["GF", "FA20"]


def test_ages_and_batches_are_not_pooled():
    assert propose(["7d/GF/a.tif", "GF/28 days/a.tif"]) == [
        Naming("GF", "", None, "7d"),
        Naming("GF", "", None, "28 days"),
    ]


# Paths that are read together, each with its "mix|specimen|condition".
LAYOUTS = [
    {"Slag/loaded/cube1/1.png": "Slag|cube1|loaded", "FA20/loaded/cube1/1.png": "FA20|cube1|loaded"},
    {"Lime/sulfate/cube1/1.png": "Lime|cube1|sulfate", "Ash/sulfate/2/1.png": "Ash|2|sulfate"},
    {
        "Control/loaded/cube1/1.png": "Control|cube1|loaded",
        "Control/loaded/cube2/1.png": "Control|cube2|loaded",
        "Control/unloaded/cube1/1.png": "Control|cube1|unloaded",
    },
    {"Lime/loaded/1.png": "Lime||loaded", "Lime/unloaded/1.png": "Lime||unloaded"},
    {"SE/GF/cube1/1.png": "GF|cube1|SE", "BSE images/GF/cube1/1.png": "GF|cube1|BSE"},
    {"SE/Lime/A/1.png": "Lime|A|SE", "BSE/Lime/A/1.png": "Lime|A|BSE"},
    {"GF/day7/1.png": "GF||day7", "GF/day28/1.png": "GF||day28", "Control/7 days/1.png": "Control||day7"},
    {"GF/cube1_7d/1.png": "GF|cube1|7d", "GF/cube1 (28d)/1.png": "GF|cube1|28d"},
    {"GF/polished/7d/7d_1.png": "GF||7d polished", "GF/7d/polished_1.png": "GF||7d polished"},
    {"GF/sulfate/cube1_x500.png": "GF|cube1|sulfate", "GF/water/cube1_x500.png": "GF|cube1|water"},
    {
        "GF/sulfate/top/1.png": "GF||sulfate",
        "GF/area 2/1.png": "GF||",
        "GF/GF/cube2/1.png": "GF|cube2|",
    },
    {"Slag/Control/1.png": "Slag|Control|", "Slag/A/1.png": "Slag|A|"},
    {"Lime/Control/1.png": "Lime|Control|", "Lime/A/1.png": "Lime|A|"},
    {"Lime/Control/1.png": "Lime|Control|", "Ash/Control/1.png": "Ash|Control|"},
    {"paper/Control/1.png": "Control||", "paper/M1/1.png": "M1||"},
    {"FA/FA1/1.png": "FA|FA1|", "FA/FA2/1.png": "FA|FA2|", "Control/C1/1.png": "Control|C1|"},
    {
        "paper/cube1/GF/1.png": "GF|cube1|",
        "paper/cube1/Control/1.png": "Control|cube1|",
        "paper/cube2/GF/1.png": "GF|cube2|",
    },
    {"May/GF/cube1/1.png": "GF|cube1|May", "June/GF/cube1/1.png": "GF|cube1|June"},
    {"May/Control/cube1/1.png": "Control|cube1|", "May/GF/cube1/1.png": "GF|cube1|"},
    {"batch1/Control/1.png": "Control||", "batch2/GF/1.png": "GF||"},
    {"Heated/A/heated_1.png": "Heated|A|", "Control/A/1.png": "Control|A|"},
    {"Run1/north/1.png": "Run1|north|", "Run2/north/1.png": "Run2|north|"},
    {"GF_7d_x500_1.jpg": "GF||7d", "GF_28d_x500_1.jpg": "GF||28d", "Lime_x500_28d.jpg": "Lime||28d"},
    {"GF/7d_1.jpg": "GF||7d", "GF_x500_polished_1.jpg": "GF||polished", "GF BSE 2.jpg": "GF||BSE"},
    {"GF_1_day_2.jpg": "GF||1_day", "GF_cube_1_day7_x500.jpg": "GF|cube_1|day7"},
    {"GF/1c/1.png": "GF|1c|", "GF/1d/1.png": "GF|1d|", "Control/1d/1.png": "Control|1d|"},
    {f"GF/1{letter}.png": "GF||" for letter in "abcdefgh"},
    {f"GF_x500_1{letter}.png": "GF||" for letter in "abcdefgh"},
    {"GF_x500_sulfate.jpg": "GF||sulfate", "GF_x500_water.jpg": "GF||water"},
    {"GF/sulphate_1.jpg": "GF||sulphate", "GF/cube1/x500_400C.jpg": "GF|cube1|400C"},
    {"Seawater_x500_1.jpg": "Seawater||", "Acid/acid_1.jpg": "Acid||"},
    {"GF_x500_buried.jpg": "GF||buried", "Lime_x500_Buried.jpg": "Lime||buried", "GF_x500.jpg": "GF||"},
    {"GF_x500_Lauge_1.jpg": "GF||Lauge", "GF_x500_Lauge_2.jpg": "GF||Lauge", "GF_x500_1.jpg": "GF||"},
    {"GF_x500_left.jpg": "GF||", "Lime_x500_left.jpg": "Lime||", "GF_x500_pullout.jpg": "GF||"},
    {"GF_x500_glass_1.jpg": "GF||", "GF_x500_glass_2.jpg": "GF||", "Lime_x500_1.jpg": "Lime||"},
    {"GF/1/wide_1.jpg": "GF|1|", "GF/1/thin_1.jpg": "GF|1|", "Lime/1/wide_1.jpg": "Lime|1|"},
    {"GF/1d/1a.png": "GF||1d", "GF/7d/1d.png": "GF||7d"},
    {"GF/sulfate/1.png": "GF||sulfate", "GF/400C/1.png": "GF||400C", "GF/50%/1.png": "GF||50%"},
    {"GF/500/1.png": "GF||500", "GF/2k/1.png": "GF||2k", "GF/101/1.png": "GF|101|"},
    {"GF/cube1/20C/1.png": "GF|cube1|20C", "GF/cube1 50 cycles/1.png": "GF|cube1|50 cycles"},
    {"GF/GF 0.5% cube1/1.png": "GF|GF 0.5% cube1|", "Seawater/Seawater 2/1.png": "Seawater|2|"},
    {"GF 7d/A/1.png": "GF|A|7d", "GF 28d/A/1.png": "GF|A|28d", "GF heated/A/1.png": "GF heated|A|"},
    {"GF7d_x500_1.png": "GF||7d", "GF_d28_x500_1.png": "GF||d28", "GF/D2/1.png": "GF|D2|"},
    {"GF/cube1/1_SEI.png": "GF|cube1|SEI", "GF/cube1/1_BEI.png": "GF|cube1|BEI"},
    {"LC3-50_x500.png": "LC3-50||", "C30_37_x500_1.png": "C30_37||", "M1_2_x500.png": "M1||"},
    {"GF_cube101_x500.png": "GF|cube101|", "GF_cube102_x500.png": "GF|cube102|"},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: next(iter(layout)))
def test_layouts(layout):
    assert [f"{n.mix}|{n.specimen}|{n.condition}" for n in propose(list(layout))] == list(layout.values())


@pytest.mark.parametrize(
    "sorting",
    ["top", "Edge 2", "pos3", "side B", "low mag", "2024-05-01", "JEOL", "processed", "New folder (2)"],
)
def test_a_folder_that_sorts_pictures_makes_no_replicate(sorting):
    files = [f"GF/{sorting}/1.tif", f"Lime/cube1 {sorting}/1.tif", f"Lime/{sorting}/cube1/1.tif"]
    assert propose(files) == [Naming("GF", "", None)] + [Naming("Lime", "cube1", None)] * 2


@pytest.mark.parametrize("mix", ["GF", "Control", "FA20", "Fly ash"])
@pytest.mark.parametrize(
    "stem",
    [
        "SEM_{}_x500_1",
        "{}_SEM_x500_2",
        "2024-05-01_{}_x500_1",
        "{}_20240501_x500",
        "240501_{}_15kV_x500",
        "{}_photo_1",
        "{} photo",
        "{}_area_2_x500",
        "{}_x500_1 - Copy",
        "simulated_{}_x500_1",
    ],
)
def test_dates_and_kinds_of_image_are_no_part_of_a_mix(stem, mix):
    assert propose([f"{stem.format(mix)}.jpg"])[0].mix == mix


def test_a_mix_folder_can_look_like_a_magnification():
    assert propose(["X10/1.png", "X20/cube2/x500/1.png"]) == [
        Naming("X10", "", None),
        Naming("X20", "cube2", 500),
    ]
    assert propose(["X50/1.png", "X500/1.png"]) == [Naming("", "", 50), Naming("", "", 500)]
    assert propose(["X50/GF/1.png", "Lime/X20/1.png"]) == [Naming("GF", "", 50), Naming("Lime", "", 20)]


@pytest.mark.parametrize("top", ["mixes", "SEM2", "RUN1", "EXP3", "W2", "data", "paper", "GF", "cube1"])
@pytest.mark.parametrize(
    "files",
    [["OPC/1.png", "Slag/1.png"], ["Control/A/1.png", "Lime/A/1.png"], ["GF_x500.png", "Lime_x500.png"]],
)
def test_a_folder_of_mixes_is_no_mix_whatever_its_name(top, files):
    assert top_folder_is_mix([f"{top}/{file}" for file in files]) is False


@pytest.mark.parametrize(
    ("top", "inner", "as_input", "as_upload"),
    [
        ("W2", ["", ""], True, True),
        ("W2", ["s1/", "s2/"], True, True),
        ("W2", ["Lime/", "Ash/"], False, False),
        ("W2", ["X10/", "X20/"], False, False),
        ("W2", ["1/cube1/", "2/cube1/"], False, False),
        ("GF", ["top/", "under/"], True, True),
        ("Slag", ["s1/", "s2/"], True, True),
        ("Lime", ["loaded/cube1/", "loaded/cube2/"], True, True),
        ("Lime", ["sample1/", "sample2/"], False, True),
        ("Lime", ["1/", "2/"], False, True),
        ("Lime", ["cube1/GF/", "cube1/Control/"], False, False),
        ("Lime", ["A/", "B/"], False, False),
        ("data", ["1/", "2/"], False, False),
        ("RUN1", ["1/", "2/"], False, False),
    ],
)
def test_a_top_folder_is_a_mix_only_over_specimens(top, inner, as_input, as_upload):
    files = [f"{top}/{folders}1.png" for folders in inner]
    assert bool(top_folder_is_mix(files)) == as_input
    assert bool(top_folder_is_mix(files, uploaded=True)) == as_upload


MIXES = ["Control", "GF", "Slag", "Fly ash", "Lime", "FA20", "M1", "A", "2", "X10", "Mix 3", "Run1", "0.45"]
SPECIMENS = ["cube1", "Cube 2", "s1", "A", "B", "3", "1c", "north", "C-2", "Probe 4"]


@given(st.lists(st.tuples(st.sampled_from(MIXES), st.sampled_from(SPECIMENS)), min_size=1, max_size=5))
def test_ordinary_folders_are_mix_and_specimen(pairs):
    pairs.append(("Clay", "1"))
    namings = propose([f"{mix}/{specimen}/field_1.tif" for mix, specimen in pairs])
    assert namings == [Naming(mix, specimen, None) for mix, specimen in pairs]


def test_two_spellings_of_a_specimen_are_one_specimen():
    assert {naming.specimen for naming in propose(["GF_Cube1_x500.jpg", "GF cube 1 x100.jpg"])} == {"Cube1"}


@pytest.mark.parametrize(
    ("names", "unified"),
    [
        (["3", "Cube 3", "cube-03", "S3", "Cube no. 3", "Sample #3", "3.0"], ["Cube 3"] * 7),
        (["b", "cube B", "A-1", "a01"], ["cube B", "cube B", "A-1", "A-1"]),
        (["cube1", "prism1", "1", "cube1a", "cube11", "1-1", "1.1", "1.10", "A1", "S", "#", ""], None),
    ],
)
def test_unify_specimens(names, unified):
    assert unify_specimens(names) == (unified or names)


def test_unify():
    assert unify(["gf", "GF ", "CONTROL", "gf + ms", "GF-MS", ""]) == [
        "GF",
        "GF",
        "Control",
        "GF+MS",
        "GF+MS",
        "",
    ]
    assert unify(["Fly  ash ", "FLY_ASH", "fa 20", "FA20"]) == ["Fly ash", "Fly ash", "fa 20", "fa 20"]
    apart = ["FA1.0", "FA10", "M1_1", "M11", "GF1", "GF"]
    assert unify(apart) == apart


@given(st.lists(st.text("GFMScube x×k_/.,-+015", min_size=1, max_size=20), max_size=4))
def test_every_file_gets_a_naming(files):
    assert len(propose(files)) == len(files)
