"""The same picture more than once in a study: byte for byte, or saved again in another format or size."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from cementseg.grouping import grouped
from cementseg.micrograph import GreyImage
from cementseg.study.records import USER_MASK, Result, Review

Row = dict[str, Any]
_HASH_DIGITS = 64  # 256 bits, of which unrelated pictures differ in about 128
_MOST_OTHER_OUTLINE_BITS = 20
_MOST_OTHER_TEXTURE_BITS = 64
_FAINTEST_TEXTURE = 0.05  # grey levels
_MOST_AREA_RATIO, _NEGLIGIBLE_FRACTION = 1.5, 0.0005  # between the masks of two forms of a picture
_DRAWN_FROM = re.compile(r"(.+)[ _.-](?:mask|overlay|labels?|binary|seg(?:mented)?|annotated|gt)\.\w+", re.I)


class _Image(NamedTuple):
    row: Row
    review: Review
    result: Result

    @property
    def specimen(self) -> tuple[str, str, str]:
        return self.row["mix"], self.row["specimen"], self.row["condition"]

    @property
    def size(self) -> tuple[int, int]:
        return self.result.width_px, self.result.height_px

    @property
    def part(self) -> np.ndarray | None:
        """The least and the greatest (x, y) of what a person chose to measure, as shares of the size."""
        face, kept = self.review.face, [region for region in self.review.regions if region.keep]
        if not (points := face.corners if face else [point for region in kept for point in region.points]):
            return None
        return np.array([np.min(points, axis=0), np.max(points, axis=0)]) / self.size

    @property
    def placed(self) -> bool:
        return bool(self.row["mix"] and self.row["specimen"])

    @property
    def worth(self) -> tuple[bool, bool, bool, int, bool]:
        """Of several forms of a picture, the worthiest counts."""
        row, lossless = self.row, self.row["file"].lower().endswith((".tif", ".tiff", ".png"))
        return self.placed, row["status"] == "ok", bool(row.get("corrected")), self.size[0], lossless


def fingerprint(grey: GreyImage) -> str:
    """Two hashes in hex that outlast resizing and JPEG: of the outline, then of the texture in the middle.

    Cubes on one bench share an outline, so only the texture can tell a copy under any name. It is hashed by
    the signs of diagonal Haar details, which lighting and level edges leave alone. A blank middle has none.
    """
    small = cv2.resize(grey, (17, 16), interpolation=cv2.INTER_AREA)
    middle = cv2.resize(grey, (256, 256), interpolation=cv2.INTER_AREA)[64:192, 64:192]
    cells = cv2.resize(middle.astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA)
    details = cells[::2, ::2] - cells[::2, 1::2] - cells[1::2, ::2] + cells[1::2, 1::2]
    textured = np.quantile(np.abs(details), 0.25) > _FAINTEST_TEXTURE
    hashes = [small[:, 1:] > small[:, :-1], *[details > 0] * int(textured)]
    return np.packbits(hashes).tobytes().hex()


def point_out_copies(measured: list[tuple[Row, Review, Result]]) -> None:
    """Leave out a copy within a specimen. Give those that count in several specimens a `same_as`."""
    images = [_Image(*parts) for parts in measured]
    for same in _sharing(images, lambda image: image.row["sha256"]):
        for at, image in enumerate(same):
            _add(image.row, f"It has the same bytes as {same[at == 0].row['file']}.")
    _leave_out_drawings([image.row for image in images])
    counting = [image for image in images if not image.row.get("left_out")]
    for forms in _pictures(sorted(counting, key=lambda image: image.worth, reverse=True)):
        for own in grouped(forms, lambda image: image.specimen):
            _count_once(own)
        _name_other_specimens([image for image in forms if not image.row.get("left_out")])


def _leave_out_drawings(rows: list[Row]) -> None:
    """`a_mask.png` beside `a.tif` is no further field, unless a person says so."""
    stems = {row["file"].rpartition(".")[0].casefold(): row["file"] for row in rows}
    for row in rows:
        if (match := _DRAWN_FROM.fullmatch(row["file"])) and (file := stems.get(match[1].casefold())):
            row.setdefault("left_out", f"by its name, a mask or overlay of {file}")


def _pictures(images: list[_Image]) -> Iterator[list[_Image]]:
    """The groups of images that show one picture. Under masks of the user's own, those must agree too."""
    picture = {image.row["sha256"]: image.row["sha256"] for image in images}
    for first, copy in (*_namesakes(images), *_lookalikes(images)):
        picture[copy.row["sha256"]] = picture[first.row["sha256"]]
    for forms in _sharing(images, lambda image: picture[image.row["sha256"]]):
        groups: list[list[_Image]] = []
        for image in forms:
            alike = (own for own in groups if _same_part(own[0], image) and _same_state(own[0], image))
            if group := next(alike, None):
                group.append(image)
            else:
                groups.append([image])
        for group in groups:
            yield from _by_user_mask(group)


def _same_part(a: _Image, b: _Image) -> bool:
    """A photograph of several cubes may come once for each, with another face or region outlined."""
    if (one := a.part) is None or (other := b.part) is None:
        return True
    return any(
        ((outer[0] <= inner.mean(axis=0)) & (inner.mean(axis=0) <= outer[1])).all()
        for outer, inner in ((one, other), (other, one))
    )


def _same_state(a: _Image, b: _Image) -> bool:
    """A fixed camera sees one texture before and after loading. The cracks tell those pictures apart."""
    if a.size != b.size or a.result.model != b.result.model or a.row["corrected"] or b.row["corrected"]:
        return True  # the areas may differ for that reason alone
    less, more = sorted(image.row["crack_area_fraction"] for image in (a, b))
    return more <= _MOST_AREA_RATIO * less + _NEGLIGIBLE_FRACTION


def _by_user_mask(forms: list[_Image]) -> Iterator[list[_Image]]:
    if any(image.result.model != USER_MASK or image.row.get("corrected") for image in forms):
        return iter([forms])
    best = forms[0]  # a form of another size needs another mask, which says nothing
    return _sharing(forms, lambda image: (image if image.size == best.size else best).result.mask)


def _namesakes(images: list[_Image]) -> Iterator[tuple[_Image, _Image]]:
    """Pairs like a.tif and a.jpg with one outline. Results of format 1 have no texture to go by."""
    for first, *others in _sharing(images, lambda image: image.row["file"].rpartition(".")[0].casefold()):
        for other in others:
            a, b = (int(image.result.fingerprint[:_HASH_DIGITS], 16) for image in (first, other))
            if (a ^ b).bit_count() <= _MOST_OTHER_OUTLINE_BITS:
                yield first, other


def _lookalikes(images: list[_Image]) -> Iterator[tuple[_Image, _Image]]:
    """Each image that has the texture of an earlier one, after that one."""
    images = [image for image in images if len(image.result.fingerprint) > _HASH_DIGITS]
    hashes = bytes.fromhex("".join(image.result.fingerprint[_HASH_DIGITS:] for image in images))
    words = np.frombuffer(hashes, np.uint64).reshape(-1, 4).T.copy()
    taken = np.zeros(len(images), bool)
    for at, first in enumerate(images):
        if not taken[at]:
            other_bits = np.bitwise_count(words[:, at + 1 :] ^ words[:, at, None]).sum(
                axis=0, dtype=np.uint16
            )
            for copy in at + 1 + np.flatnonzero((other_bits <= _MOST_OTHER_TEXTURE_BITS) & ~taken[at + 1 :]):
                taken[copy] = True
                yield first, images[copy]


def _count_once(forms: list[_Image]) -> None:
    """Leave out all but the first of one specimen's forms of a picture, unless they are a series."""
    best = forms[0]
    counted: dict[tuple[str, float | None], _Image] = {}
    for image in forms:
        size = image.row.get("pixel_size_x_um")
        twin = counted.setdefault((image.row["sha256"], size), image)
        if twin is not image:
            _leave_out(image, twin)
        elif image.row["sha256"] == best.row["sha256"]:
            if image is not best and not size:  # at another scale it was stated to be another field
                _leave_out(image, best)
        elif _series(image) != _series(best):
            _leave_out(image, best)


def _series(image: _Image) -> Hashable:
    return re.sub(r"\d+", "0", image.row["file"]), image.size


def _name_other_specimens(forms: list[_Image]) -> None:
    """A cube may be imaged again in another condition, and look the same. Its file cannot be the same."""
    firsts = [own[0] for own in grouped(forms, lambda image: image.specimen)]
    for image in forms:
        if not image.placed and firsts[0].placed:
            _leave_out(image, firsts[0])
            continue
        for other in firsts:
            elsewhere = other.specimen != image.specimen and other.placed == image.placed
            again = other.specimen[:2] == image.specimen[:2] and other.row["sha256"] != image.row["sha256"]
            if elsewhere and not again:
                image.row["same_as"] = other.row["file"]
                _add(image.row, f"Its picture also counts as {other.row['file']}: leave one of them out.")
                break


def _leave_out(copy: _Image, original: _Image) -> None:
    copy.row["left_out"] = f"copy of {original.row['file']}"
    if copy.row["sha256"] != original.row["sha256"]:
        _add(copy.row, f"It is {original.row['file']} in another form, and counts only as that.")


def _sharing(images: list[_Image], key: Callable[[_Image], Hashable]) -> Iterator[list[_Image]]:
    return (group for group in grouped(images, key) if len(group) > 1)


def _add(row: Row, sentence: str) -> None:
    row["message"] = f"{row['message']} {sentence}".strip()
