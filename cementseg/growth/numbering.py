"""What the numbers in the frames' names say about their order and their spacing in time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import numpy as np

from cementseg.growth.timing import SECONDS
from cementseg.micrograph import InputError
from cementseg.read.matching import some, without_suffix
from cementseg.read.units import plain

_UNIT = rf"(?: ?({'|'.join(SECONDS)})(?![^\W\d_]))?"
_WHOLE = re.compile(rf"(\d{{1,18}}){_UNIT}")
_DECIMAL = re.compile(rf"((?<!\d\.)\d{{1,9}}\.\d{{1,9}}(?!\.?\d)|\d{{1,18}}){_UNIT}")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-._](\d\d?)[-._](?:19|20)\d\d(?!\d)")
_LAST_PHOTO = 9999  # after which a camera counts from 1 again
_RENAME = "Number the frames in their order, as in f_1, f_2, f_3."


@dataclass(frozen=True)
class _Series:
    """`numbers` holds, for each name that belongs, the first of its numbers that differs between frames.

    It is `alone` if no other differs, and `timed` if it has a unit, as in `2h`: then it is in seconds.
    """

    numbers: dict[str, float]
    alone: bool
    timed: bool


def named_alike(names: Sequence[str]) -> list[str]:
    """The names that differ in their numbers only, if they are half of all or more."""
    forms = [tuple(parts[::3]) for parts in _parts(names).values()]
    usual, count = Counter(forms).most_common(1)[0] if forms else ((), 0)
    enough = count >= max(len(names) / 2, 2)
    return [name for name, form in zip(names, forms, strict=True) if enough and form == usual]


def in_order(names: Sequence[str]) -> list[str]:
    """Names in natural order, put in order of time. A picture that is not of the series is refused."""
    dates = [found.groups() for name in names if (found := _YEAR_LAST.search(name))]
    if dates and all(len(set(field)) > 1 for field in zip(*dates, strict=True)):
        raise InputError(
            f"A date like that of {names[0]} can be read day first or month first. Write the year first, "
            "as in 2024-01-31, or number the frames."
        )
    if not (series := _series(names)):
        return list(names)
    if strays := [name for name in names if name not in series.numbers]:
        raise InputError(
            f"{some(strays)}: not named as the frames are, like {next(iter(series.numbers))}. Give an "
            f"uncracked picture as the background, and move others out of the folder. Or else: {_RENAME}"
        )
    ordered = sorted(names, key=series.numbers.__getitem__)
    for one, other in pairwise(ordered):
        if series.alone and series.numbers[one] == series.numbers[other]:
            raise InputError(f"{one} and {other} are the same frame by their number. Keep one of each.")
    return ordered


def ticks_of(names: Sequence[str]) -> tuple[list[float], list[str]]:
    """Each frame's time in frame intervals from the first, and a sentence unless they are evenly spaced."""
    even, series = [float(at) for at in range(len(names))], _series(names)
    if not series or len(series.numbers) < len(names):
        return even, []
    steps = np.diff([series.numbers[name] for name in names])
    if steps.min() <= 0:
        return even, []
    intervals = steps / (steps.min() if series.timed else median_low(steps))
    whole = intervals.round()
    if not (odd := np.abs(intervals - 1) > 0.1).any():  # time stamps jitter a little
        return even, []
    at = int(odd.argmax())
    jump = f"The numbering jumps from {names[at]} to {names[at + 1]}."
    if series.alone and series.timed:
        least = int(steps.argmin())
        return [0, *np.cumsum(intervals).tolist()], [
            f"Times follow the frames' names. The frame interval is that from {names[least]} to "
            f"{names[least + 1]}, whatever other is given."
        ]
    regular = odd.mean() < 0.5 and (np.abs(intervals - whole.clip(1)) <= 0.1).all()
    if series.alone and regular and not _like_a_clock(list(series.numbers.values())):
        return [0, *np.cumsum(whole).tolist()], [
            f"{jump} Times and speeds allow for {int(whole.sum()) - len(whole)} missing in all. If no frame "
            "is missing, number them without gaps."
        ]
    return even, [f"{jump} The numbers are no plain count, so the frames are taken as evenly spaced."]


def named_interval_s(names: Sequence[str], ticks: Sequence[float]) -> float | None:
    """The seconds in one of the `ticks` of `ticks_of`, where uneven times in the names have set them."""
    series = _series(names)
    if not series or not series.timed or list(ticks) == list(range(len(names))):
        return None
    return float(np.diff([series.numbers[name] for name in names]).min())


def _parts(names: Sequence[str]) -> dict[str, list[str]]:
    """Each name cut into text, number, unit (or None), text and so on."""
    stems = {name: plain(without_suffix(name)) for name in names}
    fractions = [digits for stem in stems.values() for digits in re.findall(r"\d\.(\d+)", stem)]
    counted = len(set(map(len, fractions))) > 1 and any(re.fullmatch(r"\d+0", digits) for digits in fractions)
    pattern = _WHOLE if counted else _DECIMAL  # 2.10 after 2.9 is no decimal
    return {name: pattern.split(stem) for name, stem in stems.items()}


def _series(names: Sequence[str]) -> _Series | None:
    parts, alike = _parts(names), named_alike(names)
    model = parts[alike[0]] if alike else []
    differing = [
        at
        for at in range(1, len(model), 3)
        if any(parts[name][at : at + 2] != model[at : at + 2] for name in alike)
    ]
    if not differing:
        return None
    at = differing[0]
    found = {name: own[at : at + 2] for name, own in parts.items() if own[:at] == model[:at] and own[at:]}
    numbers = {name: float(number) * SECONDS.get(unit, 1) for name, (number, unit) in found.items()}
    values = sorted(numbers.values())
    if values[-1] == _LAST_PHOTO and np.diff(values).max() > _LAST_PHOTO / 2:
        numbers = {
            name: number + _LAST_PHOTO * (number < _LAST_PHOTO / 2) for name, number in numbers.items()
        }
    return _Series(numbers, len(differing) == 1, any(unit for _, unit in found.values()))


def _like_a_clock(numbers: Sequence[float]) -> bool:
    """Times and dates leap without a gap: from 1059 to 1100, 10.59 to 11.00, or 20240131 to 20240201."""
    digits = np.round(np.multiply(numbers, 100 if any(number % 1 for number in numbers) else 1))
    return bool(digits.min() >= 100 and (digits % 100 < 60).all() and np.ptp(digits // 100))
