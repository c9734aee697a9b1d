"""Which images of a mix show one specimen. Each specimen too many is a replicate that was never cast."""

import re
from collections.abc import Sequence

from cementseg.grouping import grouped
from cementseg.read.name_words import SPECIMEN_WORDS
from cementseg.read.units import plain
from cementseg.study.records import Details, Entry

_ANY_KIND = re.compile(r"^(?:(?:specimen|spec|sample|replicate|rep|s|no|nr) )+(?=\w)")
_ONE_KIND = re.compile(rf"^(?:{SPECIMEN_WORDS}) (?:n[or] )?(?=\w)")


def settle_specimens(entries: Sequence[Entry], details: Sequence[Details]) -> None:
    """Give each specimen one name in `details`, and name the images that have none as far as is safe."""
    for of_mix in grouped(details, lambda detail: detail["mix"]):
        names = _spellings([detail["specimen"] for detail in of_mix])
        for detail in of_mix:
            detail["specimen"] = names[detail["specimen"]]

    def kind(image: tuple[Entry, Details]) -> tuple[str, ...]:
        return image[1]["mix"], image[1]["condition"], image[1].get("modality", "")

    for alike in grouped(zip(entries, details, strict=True), kind):
        # Whoever types a specimen sees the others as 1 in the same table, and so leaves them that.
        named = {detail["specimen"] for entry, detail in alike if "specimen" not in entry.typed} - {""}
        default = "" if len(named) > 1 else min(named, default="1")
        for _, detail in alike:
            detail["specimen"] = detail["specimen"] or default


def _spellings(names: list[str]) -> dict[str, str]:
    """`cube3`, `Cube 03`, `S3` and `3` are one specimen; the last two only if no `prism3` is there too."""
    keys = {name: _key(name) for name in dict.fromkeys(names)}
    worded = {key for key in keys.values() if _ONE_KIND.match(key)}
    rivals = grouped(worded, lambda key: _ONE_KIND.sub("", key))
    in_full = {_ONE_KIND.sub("", key): key for key, *others in rivals if not others}
    first = {key: name for name, key in reversed(keys.items())}
    return {name: first[in_full.get(key, key)] for name, key in keys.items()}


def _key(name: str) -> str:
    """Its words and numbers, without leading zeros or a word that only says "specimen"."""
    parts = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|[^\w\s#.-]", plain(name))
    return _ANY_KIND.sub("", " ".join(re.sub(r"^0+(?=\d)", "", part) for part in parts)) or name
