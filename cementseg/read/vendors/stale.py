"""Whether a header still describes its image. Editors keep a vendor's tag through a resize or a crop."""

from dataclasses import replace

import numpy as np

from cementseg.micrograph import Box, GreyImage
from cementseg.read.databar import bar_starts_at
from cementseg.read.vendors.header import Header

_SLACK = 0.02  # of the height, between a data bar as stated and as seen
_TALLEST_BAR = 0.14  # of the width. TESCAN's MIRA3 and AMBER have 0.117; a taller one only costs the scale
_THUMBNAIL_SLACK_PX = 1.25  # its sides are rounded down


def upright(header: Header, orientation: int) -> Header:
    """A header for the image after its EXIF orientation was undone."""
    if orientation == 1:
        return header
    header = replace(header, bar_top=None, bar_rows=None)
    if orientation < 5:
        return header
    scale = header.scale and replace(header.scale, x_um=header.scale.y_um, y_um=header.scale.x_um)
    return replace(header, scale=scale, size=header.size and (header.size[1], header.size[0]))


def _bar_top(header: Header, height: int) -> int:
    return height - header.bar_rows if header.bar_rows else header.bar_top or height


def stale_because(header: Header, grey: GreyImage, seen_bar: Box | None) -> str:
    """What shows that the image was resized or cropped in a way that may change its scale; else empty.

    An image of the stated width has at most lost rows, which leaves the pixel size as it was.
    """
    height, width = grey.shape
    confirmed = bar_starts_at(grey, _bar_top(header, height))
    if header.size:
        stated_width, rows = header.size
        appended = header.bar_top is not None and height <= 1.5 * rows
        stretched = seen_bar[1] > rows + _SLACK * height if seen_bar else height > rows and not appended
        if width != stated_width or (stretched and not confirmed):
            return f"its metadata is for {stated_width} × {rows} pixels, and it has {width} × {height}"
    elif header.bar_rows and seen_bar and not confirmed:
        rows = height - seen_bar[1]
        if abs(rows - header.bar_rows) > 3 + 0.02 * header.bar_rows:
            return f"its metadata is for a data bar of {header.bar_rows} rows, and the bar has {rows}"
    elif header.scale and header.bar_rows and not confirmed and not _is_full_size(header, width, height):
        return (
            f"its data bar is gone, and {width} × {height} pixels do not fit its metadata, which gives "
            f"{header.scale.x_um:.5g} µm a pixel (type that size if you know that it was never resized)"
        )
    return ""


def _is_full_size(header: Header, width: int, height: int) -> bool:
    """For a header without a size, and an image in which no bar was seen.

    With the bar's rows put back, a resized image has other proportions than the thumbnail.
    """
    bar_rows = header.bar_rows or 0
    if not header.scan_widths:
        return True
    if header.thumbnail:
        fits = any(_like_thumbnail(header, width, rows) for rows in (height + bar_rows, height))
    else:
        fits = bar_rows <= _TALLEST_BAR * width
    return fits and width in header.scan_widths


def _like_thumbnail(header: Header, width: int, height: int) -> bool:
    if not header.thumbnail:
        return False
    shrunk = np.array([width, height]) * max(header.thumbnail) / max(width, height)
    return np.abs(shrunk - header.thumbnail).max() <= _THUMBNAIL_SLACK_PX


def stated_bar(header: Header, grey: GreyImage, seen_bar: Box | None) -> Box | None:
    """The data bar of a header that is not stale, unless rows were cut off and it has moved or gone."""
    height, width = grey.shape
    top = _bar_top(header, height)
    if bar_starts_at(grey, top):
        return 0, top, width, height
    if not 0 < top < height or (seen_bar and seen_bar[1] < top - _SLACK * height):
        return None
    if header.bar_rows and not seen_bar:
        flat = np.bincount(grey[top:].ravel()).max() >= 0.3 * grey[top:].size
        if not flat or _like_thumbnail(header, width, height + header.bar_rows):
            return None
    return 0, top, width, height


def crop_note(header: Header, shape: tuple[int, ...], bar: Box | None) -> str:
    """A sentence on an image that keeps its stated pixel size although it may have been cut; else empty."""
    height, width = shape
    if header.size and height < header.size[1]:
        return "Rows were cut off after the microscope saved the image. Its pixel size still holds."
    if header.bar_rows and not bar:
        return (
            "The data bar that the metadata describes was cut off. The stated pixel size was kept: "
            "it is wrong if the image was also resized."
        )
    if header.scan_widths and not header.bar_rows and width not in header.scan_widths:
        return (
            f"A width of {width} pixels is unusual for this microscope. The stated pixel size was kept: "
            "it is wrong if the image was resized."
        )
    return ""
