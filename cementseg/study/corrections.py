"""A person's changes to one image. Each is measured, and then saved whole together with its result.

A change starts from the record that the person saw, and is refused if the image has changed since. Only
strokes are not refused: they name their pixels, so they are added to whatever was saved meanwhile.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cementseg.micrograph import BoolImage, InputError
from cementseg.png import grey_png, mask_png
from cementseg.segment.model import Model
from cementseg.segment.threshold import HIGHEST, LOWEST
from cementseg.study.analysis import analyse_image, measured
from cementseg.study.layers import Layers, stored_grey
from cementseg.study.outlines import Face, Region
from cementseg.study.records import USER_MASK, Entry, Geometry, Result
from cementseg.study.reviewing import Measured, is_editable, measured_record
from cementseg.study.store import Store, stored_files

FOLDER = "corrections"


class ChangedMeanwhileError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "This image was changed meanwhile, in another tab or by an analysis, so your last change was not "
            "made. Look at it as it is now, and make the change again."
        )


def draw(store: Store, seen: Measured, change: Callable[[BoolImage], BoolImage]) -> tuple[Measured, bool]:
    """Apply `change` to the mask as it is now. Returns the new record, and whether `seen` was outdated."""
    _check_size(seen)
    grey = stored_grey(store, seen)
    while True:
        entry, result = now = measured_record(store, seen[0].file)
        if entry.inputs.original != seen[0].inputs.original:
            raise ChangedMeanwhileError
        layers = Layers.of(store, entry, result)
        layers = layers.redrawn(change(layers.mask()))
        strokes = "" if layers.strokes is None else store.put(FOLDER, grey_png(layers.strokes), ".png")
        entry = _changed(entry, strokes=strokes, strokes_over=strokes and entry.inputs.user_mask)
        with suppress(ChangedMeanwhileError):
            return _save(store, now, entry, *measured(store, entry, result, grey, layers)), _differ(seen, now)


def set_threshold(store: Store, seen: Measured, threshold: float) -> Measured:
    """For this image alone, and only while the same model measures it."""
    entry, result = seen
    if not result.probability or not LOWEST <= threshold <= HIGHEST:
        raise InputError(f"A threshold lies between {LOWEST} and {HIGHEST}, and needs a model's mask.")
    own = None if threshold == result.threshold else threshold
    return _remeasure(
        store, seen, _changed(entry, threshold=own, threshold_model=result.model if own else "")
    )


def revert(store: Store, seen: Measured) -> Measured:
    """Drop the strokes and the threshold. Regions stay."""
    entry = _changed(seen[0], strokes="", strokes_over="", threshold=None, threshold_model="")
    return _remeasure(store, seen, entry)


def set_outlines(
    store: Store, seen: Measured, regions: Sequence[Region], face: Face | None, model: Model
) -> Measured:
    """The model looks at the image again, since what is left out must not sway its normalisation."""
    _check_size(seen)
    entry, result = seen
    if result.model not in (USER_MASK, model.id):  # this image alone would change its model
        raise InputError(
            f"This mask is by {result.model}, and a region needs a new look by the model, now {model.id}. "
            "So that all images compare, analyze them again on the Analyze page first. Strokes are kept."
        )
    if face and not all(0 <= x <= result.width_px and 0 <= y <= result.height_px for x, y in face.corners):
        raise InputError("A corner lies outside the image. Click all four corners within it.")
    entry = _changed(entry, regions=tuple(regions), face=face)
    return _save(store, seen, entry, *analyse_image(store, entry, model))


def accept(store: Store, seen: Measured) -> Measured:
    """Note that the mask is right. That lapses when the mask changes."""
    _check_size(seen)
    entry, result = seen
    own_pixels = result.mask
    if entry.review.face:
        own_pixels = store.put(FOLDER, mask_png(Layers.of(store, entry, result).mask()), ".png")
    review = replace(entry.review, accepted=own_pixels, accepted_as=result.mask)
    return _save(store, seen, replace(entry, review=review), result, None)


def _check_size(seen: Measured) -> None:
    if not is_editable(seen[1]):
        raise InputError(
            "The image is too large to correct here. Correct its mask elsewhere and use --masks."
        )


def _changed(entry: Entry, **fields: Any) -> Entry:
    return replace(entry, review=replace(entry.review, accepted="", accepted_as="", **fields))


def _remeasure(store: Store, seen: Measured, entry: Entry) -> Measured:
    _check_size(seen)
    layers = Layers.of(store, entry, seen[1])
    return _save(store, seen, entry, *measured(store, entry, seen[1], stored_grey(store, seen), layers))


def _differ(one: Measured, other: Measured) -> bool:
    """Whether the mask or what it is made from differs. Details such as the mix may."""
    states = [
        (entry.inputs, _changed(entry).review, result.model, result.mask) for entry, result in (one, other)
    ]
    return states[0] != states[1]


def _save(store: Store, seen: Measured, entry: Entry, result: Result, geometry: Geometry | None) -> Measured:
    with store.writing() as study:
        now = study.record(entry.file)
        if not now or not now[1] or _differ(seen, (now[0], now[1])):
            raise ChangedMeanwhileError
        store.retire(stored_files([now]))
        entry = replace(now[0], review=entry.review)
        study.save_entry(entry)
        if geometry:
            study.save_result(entry.file, result, geometry)
    return entry, result
