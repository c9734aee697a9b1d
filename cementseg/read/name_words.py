"""The words that people put into the name of one folder or file, and what each can mean."""

import re
from collections.abc import Iterable
from functools import lru_cache

from cementseg.micrograph import InputError
from cementseg.read.units import parse_magnification, plain

GAPS = " _-.,()[]"
START, END = r"(?<![^\W_])", r"(?![^\W_])"  # word edges, an underscore being a gap
_START_OR_MIX = rf"(?:{START}|(?<=gf)|(?<=ms)|(?<=control))"  # as in GFx500 and GF28d

_SPELLINGS = {
    "control": "Control",
    "gf": "GF",
    "controlgf": "GF",
    "gfms": "GF+MS",
    "msgf": "GF+MS",
    "controlgfms": "GF+MS",
}
_DOSE = r"[1-9]\d(?:\.\d)?%?"  # FA20 is a dose; FA1 and FA2 are more often cubes
_BINDER = re.compile(
    rf"(opc|slag|ggbf?s|flyash|silicafume|microsilica|metakaolin|lc3)({_DOSE})?|(fa|sf|mk){_DOSE}"
)
MIX_CODE = re.compile(
    r"[A-Z]{1,4}[ _-]?\d{1,2}(\.\d+)?%?([+_-]?[A-Z]{1,4}\d{0,2})*|OPC|(?i:mix[ _-]?\w{1,2})"
)

SPECIMEN_WORDS = "specimen|spec|cube|prism|cylinder|beam|core|replicate|rep"
SPECIMEN = re.compile(rf"{START}(?:{SPECIMEN_WORDS})(?:[ _#-]?[1-9]?\d\d?[a-z]?|[ _-][a-z]){END}", re.I)
# Folders that can be specimens: 3, s1, sample B or cube2. A label may also be A or C-2.
NUMBERED = re.compile(
    rf"(?:s|sample|no\.?)?[ _#-]?\d{{1,2}}[a-z]?|sample[ _-][a-z]|.*{SPECIMEN.pattern}.*", re.I
)
LABEL = re.compile(rf"{NUMBERED.pattern}|[a-z]|[a-z]{{1,3}}[ _-]?\d{{1,2}}", re.I)
# These could be anything on their own, but name a specimen when they follow a mix.
_SPECIMEN_AFTER_MIX = re.compile(r"(?<=[^\W_][ _-])(?:s|sample[ _-]?)\d{1,2}(?=[ _-]|$)", re.I)

# Words that say what a file is or where it is kept, and so never name a mix.
IMAGE_WORDS = "e?sem|images?|imgs?|photos?|photographs?|pictures?|pics?|micrographs?|tiff?s?|jpe?gs?|pngs?"
STORAGE_WORDS = (
    f"{IMAGE_WORDS}|raw|originals|exports?|data|dataset|files|inputs?|uploads?|downloads|study|project"
    "|(?:new )?folder|dcim|results|mixes|samples|specimens|cubes"
)
FIELD_WORDS = "field|area|site|spot"
DATE = (
    r"(?:20\d\d[_.-]?[01]\d[_.-]?[0-3]\d|\d\d?[.-]\d\d?[.-]20\d\d|\d\d(?:0[1-9]|1[0-2])[0-3]\d)"
    r"(?:[ _T-]\d{6})?"
)
# Words for what a picture shows, where on the specimen it was taken, and what became of the file.
SUBJECT_WORDS = (
    "left|right|top|bottom|upper|lower|mid(?:dle)?|cent(?:re|er)|edges?|corner|side|face|surface|inner|outer"
    "|pos(?:ition)?|loc(?:ation)?|region|roi|(?:over)?views?|details?|close(?:up)?|zoom(?:ed)?"
    "|fib(?:re|er)s?|pores?|voids?|itz|matrix|paste|aggregates?|(?:micro)?cracks?"
    "|final|new|old|good|best|edit(?:ed)?|crop(?:ped)?|resized|small|large|scale(?:bar)?"
    "|processed|selected|backup|copy|session|retakes?|redo|extra|more|misc|others?"
)
# All that sorts the pictures of one specimen into folders: `Site 2`, `low mag`, `top`, a date, a microscope.
SORTING = re.compile(
    rf"{START}(?:(?:{FIELD_WORDS}|{SUBJECT_WORDS}|{IMAGE_WORDS}|raw|folder)(?:[ _#-]?\d+|[ _-][a-z])?|{DATE}"
    rf"|(?:low|medium|high)[ _-]?(?:mag|res)[a-z]*|zeiss|jeol|hitachi|tescan|phenom|fei){END}|\(\d+\)",
    re.I,
)

_SIZE = r"\d{1,3},\d{3}|\d+(?:[.,]\d+)? ?k|\d+|\d\.\d{3}"
# Tried in order, so that the 3 of "GF 3 x500" and of "GF 500x 3" stays a field number.
_MAGNIFICATIONS = [
    re.compile(rf"{_START_OR_MIX}(?:{form}){END}", re.I)
    for form in (
        rf"[x×](?:{_SIZE})|(?:{_SIZE})[x×倍]",
        rf"(?<!\d )[x×] (?:{_SIZE})|(?:{_SIZE}) [x×](?! \d\d)|mag ?(?:{_SIZE})",
    )
]
_TILE = re.compile(rf"{START}(?:x\d+[ _-]y\d|y\d+[ _-]x\d)", re.I)
_LOWEST_MAGNIFICATION = 10  # "x2" counts copies

_AGE_UNIT = "days?|hours?|hrs?|weeks?|wks?|months?|years?"
AGE = re.compile(
    rf"{_START_OR_MIX}(?:(\d{{1,3}}(?:\.\d)?)(?:[ _-]?({_AGE_UNIT})| ?([dh]))"
    rf"|({_AGE_UNIT}|d(?=(?:14|28|56|9[01]|180|365){END}))[ _-]?(\d{{1,3}})){END}",  # D2 is more often a cube
    re.I,
)
_STATES = (
    "(?:un|non[ _-]?|pre[ _-]?)?(?:polished|fractured|loaded|etched|heated|carbonated)"
    "|(?:before|after)(?:[ _-]?(?:load|test)(?:ing)?)?|b?sei?|bei|bsd|etd|inlens"
)
_CONDITION = re.compile(rf"(?:{AGE.pattern}|{START}(?:{_STATES}){END})", re.I)
# What a specimen went through. Unlike a state, such a word can also be part of a mix's name.
EXPOSURE = re.compile(
    rf"{START}(?:sul(?:f|ph)ates?|chlorides?|acid|alkali|(?:sea|salt|tap|lime)?water|brine|steam|autoclaved?"
    r"|freeze|frozen|thaw(?:ed)?|frost|fired?|oven|dry|dried|wet|sealed|(?:un)?cured|(?:un)?exposed|leached"
    rf"|(?:na2|mg|h2)so4|nacl|hcl|co2|\d{{2,4}} ?(?:°|deg)c?|[1-9]\d[05]c){END}",
    re.I,
)
# In a folder's name: a load, dose, temperature or count of cycles. After a word, as in `GF 1% cube2`, a share
# belongs to that word. A bare 500 or 2k may also be a magnification, and is no specimen either way.
LEVEL = re.compile(
    rf"{START}(?:(?<![^\W\d_][ _-])(?<!\d[.,])(?:load[ _-]?)?\d+(?:[.,]\d+)? ?%|\d[05](?-i:C)"
    rf"|\d+(?:[.,]\d+)?[ _-]?(?:cycles|mpa|kn|min)){END}|^(?:[1-9]\d*[05]0|\d+k)$",
    re.I,
)
_LETTERED = re.compile(rf"\d ?(?=[abcefg]{END})", re.I)


@lru_cache(4096)
def key(name: str) -> str:
    """What two spellings of one name share. `day7`, `7 days` and `7d` are one age."""
    words = plain(name.replace("_", " ")).rstrip(".")
    words = AGE.sub(lambda age: (age[1] or age[5]) + (age[2] or age[3] or age[4])[0], words)
    return re.sub(r"(?<!\d) | (?!\d)", "", words)


def offered(name: str) -> str | None:
    """Control, GF or GF+MS, if the name is a way to write one of them."""
    return _SPELLINGS.get(re.sub(r"[ _+&.-]", "", plain(name)))


def is_known_mix(name: str) -> bool:
    """Whether the name is an offered mix or a common binder."""
    return bool(offered(name) or _BINDER.fullmatch(key(name).replace("-", "")))


def split_magnification(name: str) -> tuple[str, float | None, str]:
    """The text before the magnification, its value, and the text after it."""
    for pattern in _MAGNIFICATIONS:
        for match in pattern.finditer(_TILE.sub(lambda tile: "t" * len(tile[0]), name)):
            try:
                value = parse_magnification(match[0])
            except InputError:
                continue
            if value >= _LOWEST_MAGNIFICATION:
                before = name[: match.start()].rstrip(" _-.,([")
                return before, value, name[match.end() :].lstrip(GAPS)
    return name, None, ""


def split_specimen(name: str) -> tuple[str, str]:
    """`GF_cube2_07` gives GF and cube2."""
    match = SPECIMEN.search(name) or _SPECIMEN_AFTER_MIX.search(name)
    return (name[: match.start()].rstrip(GAPS), match[0]) if match else (name, "")


def lettered(names: Iterable[str]) -> set[str]:
    """The starts of names that count in letters: `GF_1` for `GF_1c`. Beside these, `GF_1d` is no age."""
    return {name[: match.end()].lower() for name in names for match in _LETTERED.finditer(name)}


def split_conditions(name: str, counted: set[str]) -> tuple[str, tuple[str, ...]]:
    """The name without its ages and states, and those. `counted` comes from `lettered`."""
    found = [
        match
        for match in _CONDITION.finditer(name)
        if not (match[3] and name[: match.start(3)].lower() in counted)
    ]
    return without(name, found), tuple(match[0] for match in found)


def without(name: str, matches: Iterable[re.Match[str]]) -> str:
    """Cut words out of a name, each with the gap before it."""
    for match in reversed(list(matches)):
        before, after = name[: match.start()].rstrip(" _-.,"), name[match.end() :]
        if before.endswith(("(", "[")) and after.startswith((")", "]")):
            before, after = before[:-1].rstrip(GAPS), after[1:]
        name = before + after if before else after.lstrip(" _-.,")
    return name
