"""What a person gave for a picture outlasts a change of its file.

The entry of a file that changed on disk is set aside, with the study's copy of it, until the image is
removed. Its work serves any later file in that place with the same pixels, and any file with its bytes.
"""

import hashlib
from dataclasses import replace

from cementseg.micrograph import InputError
from cementseg.read.image import read_grey
from cementseg.study import check
from cementseg.study.records import Details, Entry, Inputs, Review
from cementseg.study.store import Store, Transaction, content_hash

_OF_THE_PICTURE = ("pixel_size_um", "magnification", "modality", "instrument", "left_out")
_NO_WORK = Entry("", "", "", Inputs())


def carry_over(store: Store, study: Transaction, former: Entry, entry: Entry) -> tuple[Entry, str]:
    """`entry`, which takes the place of `former`, with the work that belongs to its picture; and a note."""
    old, new = former.inputs.original if former.file else "", entry.inputs.original
    if old == new:
        return entry, ""
    earlier = study.replaced.get(entry.origin, [])
    if old:
        earlier = [former, *(each for each in earlier if each.inputs.original != old)]
        study.set_replaced(former.origin, earlier)
    if same := _same_picture(store, study, earlier, new):
        check.rename_picture(study, content_hash(same.inputs.original), content_hash(new))
        note = "New files of earlier pictures, which keep any scale and corrections that were given for those"
        return _with_work_of(same, entry), note
    return _with_work_of(_NO_WORK, entry), _replaced_note(store, former) if old else ""


def _same_picture(store: Store, study: Transaction, earlier: list[Entry], original: str) -> Entry | None:
    """The latest of `earlier` with the pixels of a stored file, or else any replaced one with its bytes."""
    if earlier and (pixels := _pixels(store, original)):
        for each in earlier:
            if each.inputs.original == original or _pixels(store, each.inputs.original) == pixels:
                return each
    everywhere = (each for entries in study.replaced.values() for each in entries)
    return next((each for each in everywhere if each.inputs.original == original), None)


def _pixels(store: Store, original: str) -> tuple[tuple[int, ...], bytes] | None:
    """The shape and a hash of the upright grey picture, so that two mosaics are never held at once."""
    try:
        grey = read_grey(store.file(original), ())
    except InputError:
        return None
    return grey.shape, hashlib.sha256(grey.data).digest()


def _with_work_of(giver: Entry, entry: Entry) -> Entry:
    """Mix, specimen and condition belong to the file's name, and stay."""

    def merged(own: Details, given: Details) -> Details:
        kept = {name: value for name, value in own.items() if name not in _OF_THE_PICTURE}
        return kept | {name: value for name, value in given.items() if name in _OF_THE_PICTURE}

    sheet, typed = merged(entry.sheet, giver.sheet), merged(entry.typed, giver.typed)
    return replace(entry, sheet=sheet, typed=typed, fallback_um=giver.fallback_um, review=giver.review)


def _replaced_note(store: Store, former: Entry) -> str:
    if former.review == Review():
        return "Changed on disk and replaced, without any scale that was given for them before"
    return (
        "Changed on disk and replaced. The earlier picture's corrections are set aside, and return when you "
        f"put its file back (the study's copy is {store.inside(former.inputs.original)})"
    )
