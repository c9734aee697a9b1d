"""Microscopes' metadata and sidecars, one module a vendor."""

import codecs

from cementseg.read.decode import Decoded
from cementseg.read.vendors import fei, hitachi, imagej, jeol, olympus, ome, phenom, philips, tescan, zeiss
from cementseg.read.vendors.header import Header


def read_headers(image: Decoded, data: bytes, sidecar: bytes | None) -> list[Header]:
    """Every account of the image that its file or its sidecar gives, the most trusted first."""
    sidecar = sidecar or b""
    utf16 = sidecar.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = sidecar.decode("utf-16" if utf16 else "utf-8-sig", "replace")
    headers = (
        *(vendor.read(image) for vendor in (zeiss, fei, philips, olympus)),
        tescan_tag := tescan.read(image),
        phenom.read(image, data),
        # ImageJ follows a resize, so its calibration is newer than any sidecar.
        *(vendor.read(image) for vendor in (imagej, ome)),
        None if tescan_tag else tescan.read_sidecar(text),  # it repeats the tag, less the thumbnail
        jeol.read_sidecar(text, image),
        hitachi.read_sidecar(text),  # unlike Hitachi's tag, it states the image's size
        hitachi.read(image),
    )
    return [header for header in headers if header]
