"""TESCAN: `key=value` lines in one block of TIFF tag 50431, and again in a `.hdr` sidecar.

No key gives the image's size. The tag also holds a thumbnail of the whole frame, which gives its proportions.
"""

import struct
from collections.abc import Iterator

from cementseg.read.decode import Decoded
from cementseg.read.vendors.header import Header, ini_section, key_values, named, positive, scale_of, whole

_TAG = 50431
_THUMBNAIL_BLOCK, _MAIN_BLOCK = 1, 2
_SCAN_WIDTHS = range(256, 2**16, 128)  # no published rule: the files seen have 1024 and 1536


def read(image: Decoded) -> Header | None:
    blocks = dict(_blocks(image.text(_TAG).encode("latin-1")))
    keys = key_values(blocks.get(_MAIN_BLOCK, b"").decode("latin-1"))
    return _header(keys, "metadata", _jpeg_2000_size(blocks.get(_THUMBNAIL_BLOCK, b"")))


def read_sidecar(text: str) -> Header | None:
    return _header(ini_section(text, "MAIN"), "sidecar")


def _blocks(tag: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start + 6 <= len(tag):
        length, kind = struct.unpack_from("<IH", tag, start)  # the length counts the kind
        yield kind, tag[start + 6 : start + 4 + length]
        start += 4 + length


def _jpeg_2000_size(data: bytes) -> tuple[int, int] | None:
    """Width and height from the image header box, where the height comes first."""
    box = data.partition(b"ihdr")[2][:8]
    return struct.unpack(">II", box)[::-1] if len(box) == 8 else None


def _header(keys: dict[str, str], source: str, thumbnail: tuple[int, int] | None = None) -> Header | None:
    if "PixelSizeX" not in keys:
        return None
    return Header(
        instrument=named("TESCAN", keys.get("Device", "").replace("TESCAN", ""), keys.get("SerialNumber")),
        scale=scale_of(keys["PixelSizeX"], keys.get("PixelSizeY"), 1e6, source),
        magnification=positive(keys.get("Magnification")),
        bar_rows=whole(keys.get("ImageStripSize")),
        scan_widths=_SCAN_WIDTHS,
        thumbnail=thumbnail,
    )
