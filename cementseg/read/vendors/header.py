"""What a microscope wrote about an image, and the small parsers that the vendors share."""

import re
from collections.abc import Container
from dataclasses import dataclass

from cementseg.micrograph import InputError, Scale
from cementseg.read.units import parse_length_um

_PIXEL_UM = (1e-7, 1e6)  # beyond these, and beyond this ratio of a pixel's sides, a header is damaged
_MOST_OBLONG = 20


@dataclass(frozen=True)
class Header:
    """One vendor's account of an image, as it was when the microscope saved it.

    `size` is the width and height that `scale` belongs to; a data bar may be appended below that height.
    The bar is known by its first row, `bar_top`, or by its height at the bottom, `bar_rows`.
    A vendor that states no size has `scan_widths`, the widths that an unedited image is likely to have,
    and perhaps the width and height of a `thumbnail` of the image with its bar.
    """

    instrument: str = ""
    scale: Scale | None = None
    magnification: float | None = None
    size: tuple[int, int] | None = None
    bar_top: int | None = None
    bar_rows: int | None = None
    scan_widths: Container[int] = ()
    thumbnail: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()


def key_values(text: str) -> dict[str, str]:
    """The `key=value` lines of a text. Where a key is repeated, the first wins."""
    lines = (line.partition("=") for line in reversed(text.splitlines()))
    return {key.strip(" \0"): value.strip(" \0") for key, equals, value in lines if equals}


def ini_section(text: str, name: str) -> dict[str, str]:
    """One section of INI text. configparser would refuse the whole text for one line of a user's comment."""
    return key_values(text.partition(f"[{name}]")[2].partition("\n[")[0])


def positive(text: object) -> float | None:
    """A number above zero. Vendors leave a value that they do not know empty, or at 0."""
    try:
        value = float(str(text))
    except ValueError:
        return None
    return value if 1e-30 < value < 1e30 else None


def whole(text: object) -> int | None:
    """A count above zero."""
    value = positive(text)
    return round(value) if value else None


def length_um(text: str) -> float | None:
    """A length with its unit, such as `5.825 nm`."""
    try:
        return parse_length_um(text)
    except InputError:
        return None


def size_in(text: str) -> tuple[int, int] | None:
    """Width and height from `1280x960`, `1024 * 768` or `1280 960`."""
    match = re.search(r"(?<!\d)([1-9]\d{0,8})[ x*]+([1-9]\d{0,8})(?!\d)", text)
    return (int(match[1]), int(match[2])) if match else None


def scale_of(x: object, y: object, unit_um: float | None, source: str = "metadata") -> Scale | None:
    """A scale from pixel sizes in some unit. Without `y` the pixels are square."""
    x_um, y_um = (positive((positive(size) or 0) * (unit_um or 0)) for size in (x, y))
    if not x_um:
        return None
    small, large = sorted((x_um, y_um or x_um))
    possible = _PIXEL_UM[0] < small and large < min(_PIXEL_UM[1], _MOST_OBLONG * small)
    return Scale(x_um, y_um or x_um, source) if possible else None


def named(*parts: str | None) -> str:
    """An instrument's name from the parts that are known."""
    return " ".join(word for part in parts if part for word in part.split())
