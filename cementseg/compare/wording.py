"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable

MISSING = "–"


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, but never an exponent and never fewer than the whole part."""
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(digits - 1 - magnitude, 0)}f}".replace("-", "−")


def short(value: float, digits: int = 3) -> str:
    """As `number`, without trailing zeros or commas: for settings and labels rather than measurements."""
    text = number(value, digits).replace(",", "")
    return text.rstrip("0").rstrip(".") if "." in text else text


def span(low: float, high: float) -> str:
    """ "0.3 to 0.6", or "0.3" if both ends read the same."""
    return " to ".join(dict.fromkeys([short(low), short(high)]))


def area_unit(um2: float) -> tuple[float, str]:
    """The factor and unit to show an area in. Micrographs stay in µm², and photographs get mm²."""
    return (1e-6, "mm²") if um2 >= 1e7 else (1, "µm²")


def count(amount: float, noun: str) -> str:
    return f"{amount:,.0f} {noun}{'' if amount == 1 else 's'}"


def listing(items: Iterable[str]) -> str:
    """ "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
