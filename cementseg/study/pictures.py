"""An analysed image's mask and overlays, with the scale that it has now."""

import math

import cv2

from cementseg.bands import as_grey, shrunk
from cementseg.micrograph import InputError, Scale
from cementseg.png import grey_png
from cementseg.report.overlay import draw_overlay, draw_scale_bar
from cementseg.study.analysis import jpeg
from cementseg.study.layers import decoded, sample_in_rows, shown, stored_grey
from cementseg.study.records import Entry, Result
from cementseg.study.store import Record, Store

_BAR_MARGIN = 8
_MOST_OVERLAY_PIXELS = 64_000_000


class Pictures:
    """Encoded pictures of the images of one moment of a study."""

    def __init__(self, store: Store, records: list[Record], pixel_sizes_um: dict[str, float]):
        self._store, self._pixel_sizes_um = store, pixel_sizes_um
        self._measured = {entry.file: (entry, result) for entry, result in records if result and result.mask}

    def mask(self, file: str) -> bytes:
        """A full-size 0/255 PNG."""
        return self._store.get(self._record(file)[1].mask)

    def preview(self, file: str) -> bytes:
        """A small JPEG overlay."""
        entry, result = self._record(file)
        thumbnail = self._store.get(result.thumbnail)
        if file not in self._pixel_sizes_um:
            return thumbnail
        rgb = decoded(thumbnail, cv2.IMREAD_COLOR_RGB)
        width_px = entry.review.face.side_px if entry.review.face else result.width_px
        draw_scale_bar(rgb, self._pixel_sizes_um[file] * width_px / rgb.shape[1])
        return jpeg(rgb)

    def overlay(self, file: str) -> bytes:
        """A PNG overlay, at full size but for a mosaic's."""
        entry, result = self._record(file)
        factor = math.ceil(math.sqrt(result.width_px * result.height_px / _MOST_OVERLAY_PIXELS))
        grey = shrunk(shown(entry, stored_grey(self._store, (entry, result))), factor)
        mask = shrunk(decoded(self.mask(file)), factor) > 0
        sample = shrunk(as_grey(shown(entry, sample_in_rows(entry, result))), factor) > 127
        size = self._pixel_sizes_um.get(file, 0) * factor
        rgb = draw_overlay(grey, mask, scale=Scale(size, size) if size else None, sample=sample)
        return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()

    def scale_bar(self, file: str) -> tuple[bytes, str] | None:
        """A PNG crop of the printed scale bar that was read, and what was read from it."""
        entry, result = self._record(file)
        if not result.scale_bar:
            return None
        x0, y0, x1, y1 = result.scale_bar["box"]
        grey = stored_grey(self._store, (entry, result))
        crop = grey[max(y0 - _BAR_MARGIN, 0) : y1 + _BAR_MARGIN, max(x0 - _BAR_MARGIN, 0) : x1 + _BAR_MARGIN]
        return grey_png(crop), f"{result.scale_bar['label']} over {result.scale_bar['length_px']:.1f} px"

    def _record(self, file: str) -> tuple[Entry, Result]:
        if file not in self._measured:
            raise InputError(f"The study has no analysed image named {file}.")
        return self._measured[file]
