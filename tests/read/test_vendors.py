import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from cementseg.micrograph import Scale
from cementseg.read.decode import Decoded
from cementseg.read.image import read_micrograph
from cementseg.read.vendors import olympus, read_headers
from cementseg.read.vendors.stale import stale_because
from tests.read.layouts import draw, saved, texture, tiff

SAMPLE = texture(480, 640)
WITH_BAR = draw(SAMPLE, label="20 µm", length=100).pixels  # 0.2 µm a pixel; 56 rows are appended
BAR = (0, 480, 640, 536)


def zeiss(*pairs):
    return {34118: "\r\n".join(["0", "0", "0", "1.0e-007", "1.116e+003", "6", *pairs]).encode("latin-1")}


FEI = {
    34682: b"[System]\r\nSystemType=Quanta 250\r\nDnumber=D1\r\n[EScan]\r\nPixelWidth=9\r\n"
    b"[Scan]\r\nPixelWidth=2e-007\r\nPixelHeight=2e-007\r\nHorFieldsize=0.000128\r\n"
    b"[Image]\r\nResolutionX=640\r\nResolutionY=480\r\nMagCanvasRealWidth=0.128\r\n"
    b"[PrivateFei]\r\nDatabarHeight=0\r\n"
}
TESCAN_KEYS = (
    b"Device=VEGA3\nImageStripSize=56\nMagnification=2.164e3\nPixelSizeX=200e-9\nPixelSizeY=200e-9\n"
)
TESCAN = {
    50431: struct.pack("<IH", 5, 1) + b"jp2" + struct.pack("<IH", len(TESCAN_KEYS) + 2, 2) + TESCAN_KEYS
}
PHENOM = (
    b'<FeiImage><databarHeight>56</databarHeight><pixelWidth unit="um">0.2</pixelWidth>'
    b'<pixelHeight unit="nm">200</pixelHeight><edition>Phenom ProX</edition>'
    b"<cropHint><left>0</left><top>0</top><right>640</right><bottom>480</bottom></cropHint></FeiImage>"
)
JEOL = b"$CM_INSTRUMENT 7001F\r\n$CM_MAG 1000\r\n$CM_FULL_SIZE 640 480\r\n$$SM_MICRON_MARKER 10um\r\n"
HITACHI = (
    "[SemImageFile]\r\nInstructName=TM4000\r\nDataSize=640x480\r\nPixelSize=200\r\nMagnification=992\r\n"
)
HITACHI_TAG = {40092: "PixelSize=198.4375\r\nCondition=Vacc=15kV Mag=x1.00k\r\n".encode("utf-16-le")}


def ome(attributes):
    pixels = f'<Pixels SizeX="640" SizeY="480" {attributes}/>'
    return f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image>{pixels}</Image></OME>'


def size_of(micrograph):
    return pytest.approx((micrograph.scale.x_um, micrograph.scale.y_um), rel=1e-4)


@pytest.mark.parametrize(
    ("data", "sidecar", "source", "instrument", "magnification"),
    [
        (tiff(WITH_BAR, FEI), None, "metadata", "FEI Quanta 250 D1", 1000),
        (tiff(WITH_BAR.astype(np.uint16) * 257, TESCAN), None, "metadata", "TESCAN VEGA3", 2164),
        (saved(WITH_BAR), b"[MAIN]\n" + TESCAN_KEYS, "sidecar", "TESCAN VEGA3", 2164),
        (tiff(WITH_BAR, {34683: PHENOM}), None, "metadata", "Phenom ProX", None),
        (saved(WITH_BAR, "JPEG", comment=PHENOM), None, "metadata", "Phenom ProX", None),
        (saved(WITH_BAR, "BMP"), JEOL + b"$$SM_MICRON_BAR 50\r\n", "sidecar", "JEOL 7001F", 1000),
        (tiff(WITH_BAR, resolution=(127, 127)), JEOL, "sidecar", "JEOL 7001F", 1000),
        (tiff(WITH_BAR), HITACHI.encode("utf-16"), "sidecar", "Hitachi TM4000", 992),
        (tiff(WITH_BAR), HITACHI.encode("shift-jis"), "sidecar", "Hitachi TM4000", 992),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_scale_and_appended_bar(data, sidecar, source, instrument, magnification):
    micrograph = read_micrograph(data, sidecar)
    assert size_of(micrograph) == (0.2, 0.2)
    assert micrograph.excluded_boxes == (BAR,)
    assert (micrograph.scale.source, micrograph.instrument) == (source, instrument)
    assert (micrograph.magnification, micrograph.notes) == (magnification, ())


@pytest.mark.parametrize(
    ("width", "keys"),
    [
        (512, ("AP_PIXEL_SIZE", "Pixel Size = 100 nm", "AP_FIB_PIXEL_SIZE", "FIB Pixel Size = 7 nm")),
        (1024, ("AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 0.1 µm")),
        (2048, ("DP_IMAGE_STORE", "Store resolution = 2048 * 1536")),
    ],
)
def test_zeiss_pixel_size_follows_the_stored_width_and_the_painted_bar_is_found(width, keys):
    drawn = draw(texture(width * 3 // 4, width), "floating", ink=0, ground=255, size=width // 50, length=80)
    micrograph = read_micrograph(tiff(drawn.pixels, zeiss(*keys)))
    assert size_of(micrograph) == (102.4 / width,) * 2
    assert not micrograph.sample[drawn.hidden].any()
    assert micrograph.sample[: drawn.box[1] - width // 100].all()


def test_philips_pixels_are_taller_than_wide():
    tag = b"[DatabarData]\r\nflMagn =   0.0484\r\n[ImageDevice]\r\nRatioXY = 1.333\r\n"
    assert size_of(read_micrograph(tiff(texture(484, 712), {34680: tag}))) == (96.8 * 1.333 / 712, 0.2)


def test_jeol_bar_is_unrounded_and_a_replaced_dpi_is_not_believed():
    assert size_of(read_micrograph(tiff(WITH_BAR), JEOL + b"$$SM_MICRON_BAR 53")) == (0.1875, 0.1875)
    micrograph = read_micrograph(tiff(SAMPLE, resolution=(96, 96)), JEOL)
    assert (micrograph.scale, micrograph.magnification) == (None, 1000)


def test_hitachi_tag_serves_without_the_sidecar():
    assert size_of(read_micrograph(tiff(SAMPLE, HITACHI_TAG))) == (0.1984375,) * 2


@pytest.mark.parametrize(("unit", "um"), [("micron", 0.25), ("\\u00B5m", 0.25), ("nm", 25e-5), ("mm", 250)])
def test_imagej_units(unit, um):
    data = tiff(SAMPLE, resolution=(4, 2), description=f"ImageJ=1.54\nunit={unit}\n")
    assert size_of(read_micrograph(data)) == (um, 2 * um)


def test_ome_units():
    data = tiff(SAMPLE, description=ome('PhysicalSizeX="0.5" PhysicalSizeY="250" PhysicalSizeYUnit="nm"'))
    assert read_micrograph(data).scale == Scale(0.5, 0.25, "metadata")


def test_olympus_record_behind_a_preview(tmp_path):
    record = struct.pack("<10xh2d8xd", -9, 50, 50, 2000).ljust(200, b"\0")

    def write(offset):
        header = struct.pack("<4s6x5h6x32shhHI", b"SIS0", 0, 0, 1, 0, 120, b"", 1, 1, 1, offset)
        with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
            writer.write(np.dstack([255 - SAMPLE] * 3))
            writer.write(SAMPLE, extratags=[(33560, 7, len(header), header, True)])
        return (tmp_path / "a.tif").read_bytes()

    micrograph = read_micrograph(write(len(write(0))) + record)
    assert size_of(micrograph) == (0.05, 0.05)
    np.testing.assert_array_equal(micrograph.grey, SAMPLE)


@pytest.mark.parametrize(
    "description",
    [
        None,
        "ImageJ=1.54\n",
        "ImageJ=1.54\nunit=inch\n",
        "ImageJ=1.54\nunit=pixel\n",
        ome('PhysicalSizeX="1.0"'),
    ],
)
def test_print_resolutions_and_placeholders_are_no_scale(description):
    assert read_micrograph(tiff(SAMPLE, resolution=(300, 300), description=description)).scale is None


@given(st.binary(max_size=80), st.sampled_from([270, 34118, 34680, 34682, 34683, 40092, 50431]))
def test_foreign_sidecars_and_garbled_tags_are_ignored(junk, tag):
    micrograph = read_micrograph(tiff(SAMPLE[:40, :40], {tag: junk + b"\0"}), b"PixelSize=3\n" + junk)
    assert (micrograph.scale, micrograph.instrument) == (None, "")


@pytest.mark.parametrize("tags", [FEI, TESCAN, {34683: PHENOM}, HITACHI_TAG, zeiss()])
def test_a_resized_image_gets_its_scale_from_the_bar(tags):
    micrograph = read_micrograph(tiff(cv2.resize(WITH_BAR, None, fx=1.25, fy=1.25), tags))
    assert micrograph.scale.x_um == pytest.approx(0.16, rel=0.01)
    assert micrograph.scale.source == "scale bar"
    assert "resized or cropped" in micrograph.notes[0]


@pytest.mark.parametrize(
    "edited", [SAMPLE[::2, ::2], SAMPLE[:240, :320], cv2.resize(WITH_BAR, (640, 900))[:800]]
)
def test_without_a_bar_an_edited_image_loses_scale_and_magnification(edited):
    micrograph = read_micrograph(tiff(edited, FEI))
    assert (micrograph.scale, micrograph.magnification) == (None, None)
    assert "640 × 480" in micrograph.notes[0]


@pytest.mark.parametrize("width", [384, 500, 800])
@pytest.mark.parametrize("tags", [TESCAN, {34683: PHENOM}])
def test_a_resize_shows_in_the_width_where_no_size_is_stated_and_the_bar_is_gone(tags, width):
    micrograph = read_micrograph(tiff(cv2.resize(SAMPLE, (width, width * 3 // 4)), tags))
    assert (micrograph.scale, micrograph.magnification) == (None, None)
    assert "0.2 µm a pixel" in micrograph.notes[0]


@pytest.mark.parametrize("width", [512, 768, 896, 1024, 1152, 1280, 1536, 2048])
@pytest.mark.parametrize(("height", "bar", "thumbnail"), [(768, 120, (111, 128)), (1024, 159, (127, 110))])
def test_a_tescan_file_without_its_bar_keeps_the_scale_only_at_its_own_size(width, height, bar, thumbnail):
    keys = TESCAN_KEYS.replace(b"Size=56", b"Size=%d" % bar)
    blocks = {1: saved(np.zeros(thumbnail, np.uint8), "JPEG2000"), 2: keys}
    tag = b"".join(struct.pack("<IH", len(block) + 2, kind) + block for kind, block in blocks.items())
    pixels = np.resize(SAMPLE, (height * width // 1024, width))
    headers = read_headers(Decoded(pixels, tags={50431: tag}), b"", b"[MAIN]\n" + keys)
    assert [not stale_because(header, pixels, None) for header in headers] == [width == 1024]


def test_a_real_tescan_file_without_its_bar_is_all_sample(shared_data):
    with tifffile.TiffFile(shared_data / "instruments/tescan/tescan_example_sem1.tif") as file:
        pixels, tag = file.asarray()[:768], file.pages[0].tags[50431].value
    micrograph = read_micrograph(tiff(pixels, {50431: tag}))
    assert (micrograph.scale.x_um, micrograph.excluded_boxes) == (pytest.approx(2.5012), ())


def test_a_phenom_file_keeps_its_scale_at_whatever_width_it_states():
    for stated in (PHENOM.replace(b">640<", b">500<"), PHENOM.replace(b"cropHint", b"other")):
        assert size_of(read_micrograph(tiff(SAMPLE[:, :500], {34683: stated}))) == (0.2, 0.2)


def test_an_unusual_width_alone_costs_no_scale():
    sidecar = b"[MAIN]\n" + TESCAN_KEYS.replace(b"Size=56", b"Size=0")
    assert size_of(read_micrograph(tiff(SAMPLE), sidecar)) == (0.2, 0.2)
    micrograph = read_micrograph(tiff(SAMPLE[:, :500]), sidecar)
    assert size_of(micrograph) == (0.2, 0.2)
    assert "500 pixels is unusual" in micrograph.notes[0]


def test_olympus_states_its_size_in_exif():
    tags = {33560: {"pixelsizex": 5e-8}, 34665: {"PixelXDimension": 640, "PixelYDimension": 480}}
    header = olympus.read(Decoded(SAMPLE, tags=tags))
    assert not stale_because(header, SAMPLE, None)
    assert "640 × 480" in stale_because(header, SAMPLE[::2, ::2], None)


def test_cutting_off_rows_keeps_the_pixel_size_and_moves_or_removes_the_bar():
    for tags in (FEI, TESCAN):
        without_bar = read_micrograph(tiff(WITH_BAR[:400], tags))
        assert size_of(without_bar) == (0.2, 0.2)
        assert without_bar.sample.all()
        assert "cut off" in without_bar.notes[0]
        without_top = read_micrograph(tiff(WITH_BAR[40:], tags))
        assert size_of(without_top) == (0.2, 0.2)
        assert without_top.sample.all(axis=1).sum() == pytest.approx(440, abs=3)


def test_metadata_and_bare_images_load_no_ocr(tmp_path):
    (tmp_path / "a").write_bytes(tiff(WITH_BAR, FEI))
    (tmp_path / "b").write_bytes(saved(SAMPLE))
    script = (
        "import sys, pathlib; from cementseg.read.image import read_micrograph\n"
        "for name in sys.argv[1:]: read_micrograph(pathlib.Path(name).read_bytes())\n"
        "sys.exit('onnxruntime' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a", tmp_path / "b"]).returncode == 0
