"""Times as people type and read them."""

import re

from cementseg.micrograph import InputError
from cementseg.read.units import NUMBER, parse_number, plain

# Keys are as `plain` leaves them: the micro sign has become a Greek mu.
SECONDS = {
    name: size
    for size, names in {
        1e-9: "ns",
        1e-6: "us μs",
        1e-3: "ms",
        1: "s sec second seconds",
        60: "min mins minute minutes",
        3600: "h hr hour hours",
        86400: "d day days",
    }.items()
    for name in names.split()
}
_SHOWN = (("days", 86400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def parse_interval_s(text: str) -> float:
    """The time between frames, from `0.5us`, `2 min` or a rate such as `30fps`."""
    match = re.fullmatch(rf"({NUMBER})\s*([^\W\d]+)", plain(text))
    if not match or match[2] not in (*SECONDS, "fps", "hz"):
        raise InputError(
            f"'{text}' is no frame interval. Write a number with ns, us, ms, s, min, h, d or fps, like 0.5us."
        )
    if not 1e-100 < (number := parse_number(match[1])) < 1e100:
        raise InputError(f"A frame interval must be above zero, like 0.5us, not '{text}'.")
    return float(f"{number * SECONDS[match[2]] if match[2] in SECONDS else 1 / number:.12g}")


def time_unit(seconds: float) -> tuple[str, float]:
    """The unit to show a span of time in, and its length in seconds."""
    return next((unit for unit in _SHOWN if seconds >= 2 * unit[1]), _SHOWN[-1])
