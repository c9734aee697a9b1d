import io
import unicodedata
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cementseg.micrograph import InputError
from cementseg.read import tree as limits
from cementseg.read.names import propose
from cementseg.read.sources import find_images, uploaded_images
from cementseg.read.tree import clean_path
from tests.images import write


def tree(*names):
    return {name: name.encode() for name in names}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def inside(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def names(found):
    return [source.file for source in found]


def every_way_in(tmp_path, top, files):
    write(tmp_path, {"flat.zip": zipped(files), f"{top}.zip": zipped(inside(top, files))})
    return [
        find_images([write(tmp_path / top, files)]),
        find_images([tmp_path / "flat.zip"]),
        find_images([tmp_path / f"{top}.zip"]),
        uploaded_images(inside(top, files)),
        uploaded_images({"flat.zip": zipped(files)}),
    ]


@pytest.mark.parametrize(
    ("files", "mixes", "specimens"),
    [
        (["Control/cube1/a.tif", "GF/cube2/a.tif"], ["Control", "GF"], ["cube1", "cube2"]),
        (["Ash/a.tif", "Slag/a.tif"], ["Ash", "Slag"], ["", ""]),
        (["GF/A/a.tif", "GF/B/a.tif"], ["GF", "GF"], ["A", "B"]),
        (["Slag/east/a.tif", "Slag/west/a.tif"], ["Slag", "Slag"], ["east", "west"]),
        (["Slag/a.tif"], ["Slag"], [""]),
        (["FA20_x500_1.jpg", "GF_x500_1.jpg"], ["FA20", "GF"], ["", ""]),
        (["IMG_1.jpg"], [""], [""]),
    ],
)
def test_folder_zip_and_upload_agree(tmp_path, files, mixes, specimens):
    for found in every_way_in(tmp_path, "thesis", tree(*files)):
        assert names(found) == files
        assert [source.read().decode() for source in found] == files
        namings = propose([source.naming_path for source in found])
        assert ([n.mix for n in namings], [n.specimen for n in namings]) == (mixes, specimens)


@pytest.mark.parametrize(("top", "file", "specimen"), [("GF", "a.tif", ""), ("Slag", "cube2/a.tif", "cube2")])
def test_the_input_folder_can_be_the_mix(tmp_path, top, file, specimen):
    folder, _, wrapped, browser, _ = every_way_in(tmp_path, top, tree(file))
    assert names(folder) == [file]
    for (source,) in (folder, wrapped, browser, uploaded_images({f"{top}.zip": zipped(tree(file))})):
        (naming,) = propose([source.naming_path])
        assert (naming.mix, naming.specimen) == (top, specimen)


def test_a_renamed_zip_still_loses_its_wrapper():
    files = tree("Control/a.tif", "GF/a.tif")
    assert names(uploaded_images({"other.zip": zipped(inside("thesis", files))})) == list(files)


def test_junk_and_studies_are_passed_over(tmp_path):
    junk = [
        "Thumbs.db",
        ".DS_Store",
        "GF/._2.tif",
        "__MACOSX/GF/2.tif",
        "notes.pdf",
        "old/study.sqlite",
        "old/m/1.png",
    ]
    for found in every_way_in(tmp_path, "thesis", tree("GF/10.TIF", "GF/2.tif", *junk)):
        assert names(found) == ["GF/2.tif", "GF/10.TIF"]
    with pytest.raises(InputError, match="is a study"):
        find_images([tmp_path / "thesis" / "old"])


def test_skipped_folders_are_not_entered(tmp_path):
    write(tmp_path, tree("a.tif", "masks/a.png"))
    assert names(find_images([tmp_path], skip=[tmp_path / "masks"])) == ["a.tif"]


def test_sidecars_pair_in_any_case(tmp_path):
    files = tree("a.TIF", "A.txt", "b.tif", "b.png", "B-tif.HDR", "GF/a.tif")
    expected = [b"A.txt", None, b"B-tif.HDR", None]
    for found in [*every_way_in(tmp_path, "thesis", files), uploaded_images(files)]:
        assert [source.sidecar() for source in found] == expected
    folder = tmp_path / "thesis"
    for given_files in ([folder / "a.TIF"], [folder / "a.TIF", folder / "A.txt"]):
        assert [source.sidecar() for source in find_images(given_files)] == [b"A.txt"]


def test_several_inputs_never_share_a_name(tmp_path):
    write(
        tmp_path,
        tree("Control/1.tif", "GF/1.tif", "may/GF/1.tif", "GF/2.tif") | {"MS.zip": zipped(tree("1.tif"))},
    )

    def find(*inputs):
        return names(find_images([tmp_path / name for name in inputs]))

    assert find("Control", "GF", "MS.zip") == ["Control/1.tif", "GF/1.tif", "GF/2.tif", "MS/1.tif"]
    assert find("Control/1.tif", "GF/1.tif") == ["Control/1.tif", "GF/1.tif"]
    assert find("Control/1.tif", "GF/2.tif") == ["1.tif", "2.tif"]
    assert find("Control", "GF/1.tif") == ["1.tif", "1 (2).tif"]
    assert find("GF", "GF", "GF/1.tif") == ["1.tif", "2.tif"]
    assert len(set(find("GF", "may/GF"))) == 3


def test_zips_in_a_folder_count_as_folders(tmp_path):
    files = {"GF.zip": zipped(tree("GF/a.tif")), "MS.ZIP": zipped(tree("b.tif")), "MS/b.tif": b""}
    for found in every_way_in(tmp_path, "thesis", files):
        assert names(found) == ["GF/a.tif", "MS/b.tif", "MS.ZIP/b.tif"]
        assert found[0].read() == b"GF/a.tif"


def test_a_named_file_counts_whatever_its_extension(tmp_path):
    assert names(find_images([write(tmp_path, tree("scan.dat")) / "scan.dat"])) == ["scan.dat"]
    assert names(uploaded_images(tree("notes.pdf"))) == ["notes.pdf"]


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        find_images([tmp_path / "nowhere"])


def test_a_file_that_goes_away_fails_on_reading(tmp_path):
    (source,) = find_images([write(tmp_path, tree("a.tif"))])
    (tmp_path / "a.tif").unlink()
    with pytest.raises(InputError, match="cannot be read"):
        source.read()


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    write(tmp_path, tree("in/a.tif", "elsewhere/b.tif"))
    try:
        for link, target in {"GF": "elsewhere", "loop": "in", "gone.tif": "nothing"}.items():
            (tmp_path / "in" / link).symlink_to(tmp_path / target)
    except OSError:
        pytest.skip("needs the right to make links")
    found = find_images([tmp_path / "in"])
    assert names(found) == ["a.tif", "GF/b.tif", "gone.tif"]
    with pytest.raises(InputError, match="broken link"):
        found[2].read()


def test_a_broken_zip_fails_alone(tmp_path):
    good, broken = find_images([write(tmp_path, {"a.tif": b"a", "b.zip": zipped(tree("c.tif"))[:40]})])
    assert good.read() == b"a"
    with pytest.raises(InputError, match="zip cannot be opened"):
        broken.read()


def test_a_damaged_member_fails_alone():
    data = bytearray(zipped({"a.tif": bytes(range(256)), "b.tif": b"b"}))
    data[60] ^= 0xFF
    damaged, good = uploaded_images({"in.zip": bytes(data)})
    with pytest.raises(InputError, match="cannot be read"):
        damaged.read()
    assert good.read() == b"b"


@pytest.mark.parametrize("limit", ["MAX_ZIP_ENTRIES", "MAX_ZIP_BYTES", "MAX_ZIP_DEPTH", "MAX_FILE_BYTES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    found = uploaded_images({"in.zip": zipped({"GF.zip": zipped(tree("a.tif", "b.tif"))})})
    with pytest.raises(InputError, match=r"limit|at most"):
        found[0].read()


def test_zip_names_in_other_encodings():
    def name_of(raw):
        return names(uploaded_images({"in.zip": zipped({"N" * len(raw): b""}).replace(b"N" * len(raw), raw)}))

    assert name_of("Würfel.tif".encode("cp437")) == ["Würfel.tif"]
    assert name_of(unicodedata.normalize("NFD", "Würfel.tif").encode()) == ["Würfel.tif"]
    assert name_of(b"GF\\a.tif") == ["GF/a.tif"]
    assert name_of(b"../../a.tif") == ["a.tif"]


def test_threads_can_read_one_zip():
    files = {f"{number}.tif": bytes([number]) * 50_000 for number in range(40)}
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(lambda source: source.read(), uploaded_images({"in.zip": zipped(files)})))
    assert read == list(files.values())


@given(st.text("./\\C:a", max_size=12))
def test_names_stay_relative(name):
    path = clean_path(name)
    assert not path or not {"", ".", "..", "C:"} & set(path.split("/"))


def test_folders_of_masks_within_an_input_are_not_images(tmp_path):
    files = tree("GF/a.png", "GF/Masks/a.png", "masks/GF/a.png")
    for found in every_way_in(tmp_path, "thesis", files):
        assert names(found) == ["GF/a.png"]
    assert names(uploaded_images({"m.zip": zipped(tree("masks/a.png", "notes"))})) == ["masks/a.png"]


def test_an_uploaded_folder_of_specimens_is_a_mix():
    assert names(uploaded_images(tree("Lime/s1/a.png", "Lime/s2/a.png"))) == [
        "Lime/s1/a.png",
        "Lime/s2/a.png",
    ]
