"""Adding images and sample sheets to a study. No image counts twice, and no namesake overwrites another."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath

from cementseg.micrograph import InputError
from cementseg.read.matching import some, without_suffix
from cementseg.read.names import Naming, propose, unify
from cementseg.read.sheet import Sheet
from cementseg.read.sources import Source
from cementseg.read.tree import free_name
from cementseg.study.records import Entry, Inputs, Result
from cementseg.study.replaced import carry_over
from cementseg.study.store import Record, Store

_UNSAFE_IN_PATHS = re.compile(r'[<>:"|?*\x00-\x1f]|[. ](?=/)')  # on Windows
_DEVICE_NAMES = re.compile(r"(?<![^/])(?:con|prn|aux|nul|com\d|lpt\d)(?= *(?:[./]|$))", re.I)  # likewise
_LONGEST_PART = 60  # characters, which is under 255 bytes in any script
_COPIED_AT_ONCE, _LARGE_BYTES = 4, 10**8  # copies wait for the disk; large ones must not fill the memory


@dataclass(frozen=True)
class Added:
    """`names` gives each source's name in the study. `new` counts those that the study did not have."""

    names: dict[str, str]
    new: int
    notes: list[str]


@dataclass(frozen=True)
class _Arrival:
    """A source, what its path says of it, and the study's copies of its files."""

    source: Source
    naming: Naming
    inputs: Inputs

    @property
    def identity(self) -> Entry:
        """As much of an entry as tells it from others."""
        return Entry("", self.source.file, "", self.inputs, self.source.origin)


@dataclass(frozen=True)
class _Former:
    """What an arrival was in the study. If it `moved`, it gives up its name there."""

    entry: Entry
    result: Result | None
    moved: bool


class _TakenNames:
    """The names of images and of their masks, which must differ on any file system."""

    def __init__(self, entries: list[Entry]):
        self._files = {entry.file for entry in entries}
        self._masks = {entry.export_mask.casefold() for entry in entries}

    def take(self, source: Source) -> tuple[str, str]:
        """A free name for an image, and one for its mask."""
        wanted = source.naming_path if source.file in self._files else source.file
        file = free_name(wanted, self._files.__contains__)
        mask = free_name(_mask_path(file), lambda path: path.casefold() in self._masks)
        self._files.add(file)
        self._masks.add(mask.casefold())
        return file, mask


def add_images(store: Store, sources: Sequence[Source], masks: Mapping[str, Source] | None = None) -> Added:
    """Copy images into the study. With `masks`, those will be measured in place of the model's.

    An image that the study has keeps its result, also if it was moved or renamed on disk. A file that
    changed on disk replaces its former self (see `replaced`). Any other namesake is added beside it.
    """
    namings = propose([source.naming_path for source in sources])
    arrivals = [
        _Arrival(*parts) for parts in zip(sources, namings, _copies(store, sources, masks), strict=True)
    ]
    names, events = {}, defaultdict(list)
    with store.writing() as study:
        records = study.records()
        formers = _formers(arrivals, records)
        moved = {former.entry.file for former in formers.values() if former.moved}
        geometry = study.geometry() if moved else {}
        for file in moved:
            study.remove(file)
        taken = _TakenNames([entry for entry, _ in records if entry.file not in moved])
        for at, arrival in enumerate(arrivals):
            former = formers.get(at) or _Former(Entry("", "", "", arrival.inputs), None, moved=False)
            entry, change = carry_over(store, study, former.entry, _entry(arrival, former, taken))
            study.save_entry(entry)
            if former.result and (entry.inputs != former.entry.inputs or former.result.error):
                study.save_result(entry.file, None)
            elif former.moved:
                study.save_result(entry.file, former.result, geometry.get(former.entry.file))
            names[arrival.source.file] = entry.file
            events[change or _event(former.entry, entry, arrival.inputs)].append(entry.file)
    notes = [f"{event}: {some(files)}." for event, files in events.items() if event]
    return Added(names, len(sources) - len(formers), notes)


def apply_sheet(store: Store, sheet: Sheet, names: Mapping[str, str], whole: bool = False) -> None:
    """Let a sheet take the place of an earlier one. A cell that it changes wins over what was typed.

    `names` gives the study's name for each file that the sheet was read for. Strengths replace those of the
    same mix and condition. A `whole` sheet that lists images speaks for all of `names`, and for their mixes
    in the conditions that it has strengths for, so a row that was deleted from it no longer holds.
    """
    whole = whole and bool(sheet.images)
    mixes = set()
    with store.writing() as study:
        for source, file in names.items():
            if not (record := study.record(file)):
                continue
            entry = record[0]
            cells = sheet.images.get(source, {} if whole else entry.sheet)
            changed = {key for key, value in cells.items() if value != entry.sheet.get(key)}
            typed = {key: value for key, value in entry.typed.items() if key not in changed}
            study.save_entry(replace(entry, sheet=cells, typed=typed))
            mixes.add((entry.proposed | cells | typed).get("mix", ""))
        renewed = {(mix, condition) for mix, condition, _ in sheet.strengths}
        if whole:
            renewed |= {(mix, condition) for mix in mixes for _, condition in renewed}
        study.set("strengths", _without(study.setting("strengths", []), renewed) + sheet.strengths)


def _without(strengths: list[list], unwanted: set[tuple[str, str]]) -> list[list]:
    """The rows of any other mix and condition, however those are spelt."""
    rows = [*strengths, *unwanted]
    keys = list(zip(unify([row[0] for row in rows]), unify([row[1] for row in rows]), strict=True))
    dropped = set(keys[len(strengths) :])
    return [row for row, key in zip(strengths, keys, strict=False) if key not in dropped]


def _formers(arrivals: list[_Arrival], records: list[Record]) -> dict[int, _Former]:
    """What each arrival was in the study, by its place in `arrivals`. The surest match is tried first."""
    arriving = {at: arrival.identity for at, arrival in enumerate(arrivals)}
    unclaimed = {entry.file: (entry, result) for entry, result in records}
    formers = {}

    def claim(offered: Iterable[Record], key: Callable[[Entry], Hashable]) -> Iterator[tuple[int, Record]]:
        """Pair arrivals with the first records of the same key, and take both out of the search."""
        first = {key(entry): entry.file for entry, _ in reversed(list(offered))}
        for at, entry in list(arriving.items()):
            if file := first.pop(key(entry), None):
                del arriving[at]
                yield at, unclaimed.pop(file)

    def from_disk() -> list[Record]:
        return [record for record in unclaimed.values() if record[0].origin]

    for at, record in claim(records, lambda entry: (entry.source, entry.inputs.original)):  # as it was
        formers[at] = _Former(*record, moved=False)
    for at, record in claim(from_disk(), lambda entry: (entry.origin, entry.inputs.original)):
        # Given within a wider folder than before, a file takes the longer name, which tells more.
        formers[at] = _Former(*record, moved=len(arrivals[at].source.file) > len(record[0].source))
    for at, record in claim(_vacated(from_disk(), arrivals), lambda entry: entry.inputs.original):
        formers[at] = _Former(*record, moved=True)
    for at, record in claim(from_disk(), lambda entry: entry.origin):  # changed on disk
        formers[at] = _Former(*record, moved=False)
    return formers


def _vacated(records: list[Record], arrivals: list[_Arrival]) -> list[Record]:
    """Those whose picture may lie elsewhere now: its file is gone, or is being read with other contents."""
    read_now = {arrival.source.origin[0] for arrival in arrivals if arrival.source.origin}
    if not read_now:  # an upload moves nothing
        return []
    return [
        (entry, result)
        for entry, result in records
        if entry.inputs.original and (entry.origin[0] in read_now or not Path(entry.origin[0]).exists())
    ]


def _entry(arrival: _Arrival, former: _Former, taken: _TakenNames) -> Entry:
    """The former entry brought up to date. One that is new or was moved gets a name."""
    source, naming = arrival.source, arrival.naming
    entry = _renewed(former.entry, source, arrival.inputs)
    if former.moved or not former.entry.file:
        file, mask_path = taken.take(source)
        entry = replace(entry, file=file, source=source.file, export_mask=mask_path)
    if entry.source == source.file and (naming.mix or former.moved or not former.entry.proposed):
        entry = replace(entry, proposed=asdict(naming))
    return entry


def _renewed(entry: Entry, source: Source, inputs: Inputs) -> Entry:
    if entry.inputs.original and not inputs.original:  # locked or out of reach, which is not changed
        return entry
    if inputs.original == entry.inputs.original:
        if not source.origin:  # an upload may come again without its sidecar, and never brings a mask
            inputs = replace(entry.inputs, sidecar=inputs.sidecar or entry.inputs.sidecar)
        return replace(entry, inputs=inputs, origin=source.origin or entry.origin)
    return replace(entry, inputs=inputs)


def _event(former: Entry, entry: Entry, arrived: Inputs) -> str:
    if not former.file:
        return "" if entry.file == entry.source else "Renamed, as the study has other images of their names"
    if entry.inputs.original and not arrived.original:
        return "Could not be read this time, so the study keeps its earlier copy"
    if former.inputs.user_mask and not (entry.inputs.user_mask or entry.inputs.refusal):
        return "Measured on your masks before, and now on the model's"
    return "" if former.file == entry.file else "Known to the study under other names, which they now replace"


def _copies(store: Store, sources: Sequence[Source], masks: Mapping[str, Source] | None) -> list[Inputs]:
    large = any(source.size > _LARGE_BYTES for source in (*sources, *(masks or {}).values()))
    with ThreadPoolExecutor(1 if large else _COPIED_AT_ONCE) as pool:
        return list(pool.map(lambda source: _copy(store, source, masks), sources))


def _copy(store: Store, source: Source, masks: Mapping[str, Source] | None) -> Inputs:
    inputs = Inputs()
    try:
        data, sidecar = source.read(), source.sidecar()
        inputs = Inputs(
            original=store.put("originals", data, _suffix(source.file)),
            sidecar=store.put("originals", sidecar, ".txt") if sidecar else "",
        )
        if masks is None:
            return inputs
        if source.file not in masks:
            raise InputError(
                f"It has no mask. Put one in the masks folder as {without_suffix(source.file)}.png."
            )
        mask = masks[source.file]
        return replace(inputs, user_mask=store.put("originals", mask.read(), _suffix(mask.file)))
    except InputError as error:
        return replace(inputs, refusal=str(error))


def _suffix(file: str) -> str:
    suffix = PurePosixPath(file).suffix.lower()
    return suffix if re.fullmatch(r"\.[a-z0-9]{1,5}", suffix) else ""


def _mask_path(file: str) -> str:
    parts = _DEVICE_NAMES.sub(r"\g<0>_", _UNSAFE_IN_PATHS.sub("_", file)).split("/")
    short = (part if len(part.encode()) <= 200 else part[-_LONGEST_PART:] for part in parts)
    return f"masks/{'/'.join(short)}.png"
