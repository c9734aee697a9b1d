"""A study's images as a person reviews them, and as a model learns from them: on their own pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

from cementseg.micrograph import BoolImage, GreyImage, InputError
from cementseg.study.layers import Layers, decoded, stored_grey
from cementseg.study.records import Entry, Result
from cementseg.study.store import Store
from cementseg.study.study import Study

MOST_EDITABLE_PIXELS = 64_000_000
_LONGEST_EDITABLE_SIDE = 16_384  # of a picture in a browser
Measured = tuple[Entry, Result]


@dataclass(frozen=True, eq=False)
class Reviewed:
    """`specimen` is (mix, specimen, condition). `mask` means nothing outside `sample`.

    It is `corrected` if a person changed it or brought it, rather than only accepted a model's.
    """

    file: str
    specimen: tuple[str, str, str]
    grey: GreyImage
    mask: BoolImage
    sample: BoolImage
    corrected: bool


def measured_record(store: Store, file: str) -> Measured:
    with store.reading() as study:
        record = study.record(file)
    if not record or not record[1] or not record[1].mask:
        raise InputError("The image was removed from the study, or waits to be analysed.")
    return record[0], record[1]


def is_editable(result: Result) -> bool:
    sides = result.width_px, result.height_px
    return sides[0] * sides[1] <= MOST_EDITABLE_PIXELS and max(sides) <= _LONGEST_EDITABLE_SIDE


def reviewed_files(study: Study) -> list[str]:
    """The images that count, and whose mask a person has accepted, drawn on or given a threshold."""
    images = study.images()
    counting = set(images.file[(images["mask"] != "") & (images.left_out == "")])
    with study.store.reading() as rows:
        return [
            entry.file
            for entry, result in rows.records()
            if result and entry.file in counting and (entry.review.accepted or _is_corrected(entry, result))
        ]


def reviewed_images(study: Study) -> Iterator[Reviewed]:
    """Those of `reviewed_files`. An accepted mask is given as it was then, whatever model came since."""
    specimens = study.images().set_index("file")[["mix", "specimen", "condition"]]
    for file in reviewed_files(study):
        entry, result = record = measured_record(study.store, file)
        layers, accepted = Layers.of(study.store, entry, result), entry.review.accepted
        as_accepted = accepted and not entry.inputs.user_mask  # which may be a later one
        mask = decoded(study.store.get(accepted)) > 0 if as_accepted else layers.mask()
        grey, own = (
            stored_grey(study.store, record),
            bool(_is_corrected(entry, result) or entry.inputs.user_mask),
        )
        yield Reviewed(file, tuple(specimens.loc[file]), grey, mask, layers.sample, own)


def _is_corrected(entry: Entry, result: Result) -> bool:
    return bool(entry.strokes or entry.review.threshold_for(result.model))
