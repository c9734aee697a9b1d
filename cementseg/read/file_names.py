"""What a file's own name says, as in `GF_cube2_28d_x500_3`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from cementseg.read import name_words as words
from cementseg.read.name_words import END, FIELD_WORDS, MIX_CODE, START

_ASIDE = re.compile(
    rf"{START}(?:{words.DATE}|\d+ ?kV|(?:{words.IMAGE_WORDS}|{FIELD_WORDS}|simulated|cracks?|copy|scan)"
    rf"(?:[ _-]?\d+(?=[ _-]+[x×]?\d))?){END}",
    re.I,
)
_FIELD = re.compile(
    rf"(?:[ _-]+|(?<=control))(?:(?:{FIELD_WORDS}|img|image|pic|photo|sem|f)[ _-]?)?\(?\d+[a-z]?\)?$",
    re.I,
)
_DOSED = re.compile(r"[ _-][1-9]\d$")
_DEVICE_WORDS = (
    "dsc[nf]?|pxl|dji|mg|scan|snap|screenshot|capture|untitled|whatsapp|at|copy|frame|tile|slice"
    f"|{FIELD_WORDS}|crack|sample|specimen|electron|b?se"
)
_NAMELESS = re.compile(rf"(?:[\W\d_]|(?:{words.STORAGE_WORDS}|{_DEVICE_WORDS})(?![a-z]))*", re.I)
_SUBJECT = re.compile(words.SUBJECT_WORDS, re.I)


@dataclass(frozen=True)
class FileName:
    """`mix` and `specimen` are "" where the name gives none.

    `exposures` are words that make a condition unless they belong to the mix's name.
    """

    mix: str
    specimen: str
    magnification: float | None
    conditions: tuple[str, ...]
    exposures: tuple[str, ...]


def read_file_names(stems: Sequence[str]) -> list[FileName]:
    """Read file names without their extensions. They are judged together, since runs of them tell more."""
    counted = words.lettered(stems)
    split = [words.split_conditions(stem, counted) for stem in stems]
    bare = [words.without(stem, _ASIDE.finditer(stem)) for stem, _ in split]
    series = _series(bare)
    named = [_mix_and_specimen(name, series) for name in bare]
    remarks = _recurring([mix for mix, _ in named], [_remarks(name) for name in bare])
    return [
        FileName(
            *named[at],
            magnification=words.split_magnification(stem)[1],
            conditions=split[at][1],
            exposures=(*words.EXPOSURE.findall(bare[at]), *remarks[at]),
        )
        for at, stem in enumerate(stems)
    ]


def _remarks(stem: str) -> set[str]:
    """The words of unknown meaning that follow mix and magnification, as in GF_x500_buried_1."""
    before, _, after = words.split_magnification(stem)
    after = words.without(after, words.SPECIMEN.finditer(after))
    found = re.findall(rf"{START}[^\W\d_]{{3,}}{END}", after if before else "")
    return {word for word in found if not (_NAMELESS.fullmatch(word) or _SUBJECT.fullmatch(word))}


def _recurring(mixes: list[str], remarks: list[set[str]]) -> list[list[str]]:
    """The remarks that several files share. One that all of a mix has, and no other, describes that mix."""
    keys = [words.key(mix) for mix in mixes]
    sizes, users = Counter(keys), defaultdict(list)
    for mix, found in zip(keys, remarks, strict=True):
        for word in found if mix else ():
            users[word.casefold()].append(mix)
    kept = {
        word
        for word, (first, *others) in users.items()
        if others and not (len(sizes) > 1 and others == [first] * (sizes[first] - 1))
    }
    return [sorted(word for word in found if word.casefold() in kept) for found in remarks]


def _series(stems: list[str]) -> set[str]:
    """Words that each head a run of numbered files, as in Slag_1, Slag_2, Ash_1, Ash_2."""
    heads = Counter(words.key(_FIELD.sub("", stem)) for stem in stems)
    runs = len(heads) > 1 and all(head.isalpha() and count > 1 for head, count in heads.items())
    return set(heads) if runs else set()


def _mix_and_specimen(stem: str, series: set[str]) -> tuple[str, str]:
    """An unknown word is a mix only with some sign that it is one."""
    before, magnification, after = words.split_magnification(stem)
    name, specimen = words.split_specimen(before or after)
    specimen = specimen or words.split_specimen(after)[1]
    if re.search(r"[ _-]\d+$", specimen) and stem.endswith(specimen):
        specimen = ""  # specimen_01, specimen_02: the microscope's running number
    head = _FIELD.sub("", name)
    numbered = head != name
    ends_the_name = not (before and magnification) and not specimen and not MIX_CODE.fullmatch(name)
    # Before a magnification the number can belong to the mix, as in FA_20_x500 and LC3-50_x500_3.
    dosed = before and _DOSED.search(name) and (words.is_known_mix(name) or after[:1].isdigit())
    whole = words.offered(head) or MIX_CODE.fullmatch(head) or words.key(head) in series
    if ends_the_name or (whole and not (magnification and dosed)):
        name = head
    if _NAMELESS.fullmatch(name):
        return "", specimen
    coded = numbered and name == head and MIX_CODE.fullmatch(name)
    known = words.is_known_mix(name) or words.offered(re.split("[ _-]", name)[0])
    is_mix = magnification or specimen or coded or known or words.key(name) in series
    return (name if is_mix else ""), specimen
