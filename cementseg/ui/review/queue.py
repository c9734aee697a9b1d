"""Which image is under review, which comes next, and what each is called."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from cementseg.study.outlines import Point
from cementseg.study.reviewing import Measured
from cementseg.ui.session import current_folder

_IN_ADDRESS = "image"


@dataclass
class Queue:
    """One tab's way through a study. The order stays as it is while images are corrected and accepted.

    `files` maps each picture's code to its file, in that order. `seen` is the record that the person has
    before them, and `outline` a tool's points that still wait for their length. `notices` stay until
    the person has put them away, since a rerun can follow within a blink.
    """

    blind: bool
    picture: str
    files: dict[str, str] = field(default_factory=dict)
    seen: Measured | None = None
    outline: tuple[str, tuple[Point, ...]] | None = None
    turn: int = 0
    notices: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)

    def renew(self, files: dict[str, str]) -> None:
        """New images go last. If the present one is gone, the one that takes its place is shown."""
        place = min(self.places.get(self.picture, 0), len(files) - 1)
        self.files = {picture: file for picture, file in self.files.items() if picture in files} | files
        self.places = {picture: place for place, picture in enumerate(self.files)}
        if self.picture not in files:
            self.go_to(list(self.files)[place])

    @property
    def file(self) -> str:
        return self.files[self.picture]

    def name(self, picture: str) -> str:
        return f"Image {self.places[picture] + 1}" if self.blind else self.files[picture]

    def neighbour(self, steps: int) -> str:
        return list(self.files)[min(max(self.places[self.picture] + steps, 0), len(self.files) - 1)]

    def go_to(self, picture: str) -> None:
        if picture != self.picture:
            self.picture, self.outline = picture, None
            self.turn += 1

    def key(self, name: str) -> str:
        """For a widget of this image at this turn. What a browser still holds of another is then ignored."""
        return f"review_{name}_{self.picture}_{self.turn}"

    def on_change(self, name: str, shown: Any, change: Callable[[Any], object]) -> dict[str, Any]:
        """A widget's key and callback, so that `change` gets only a value that the person gave at this turn.

        After quick key presses, Streamlit can call back for the untouched widget of an earlier image.
        """
        key = self.key(name)
        if st.session_state.get(key) != shown:  # a new key would do too, but the widget would lose the focus
            st.session_state[key] = shown

        def callback() -> None:
            if key == self.key(name) and (value := st.session_state.get(key, shown)) != shown:
                change(value)

        return {"key": key, "on_change": callback}


def picture_code(file: str, sha256: str) -> str:
    """Tells nothing of the name, and changes when another picture takes that name."""
    return hashlib.sha256(f"{sha256}{file}".encode()).hexdigest()[:16]


def ask_for(file: str, sha256: str) -> None:
    """Have the Review page open on this image."""
    st.session_state.review_asked = picture_code(file, sha256)


def current_queue(images: pd.DataFrame, blind: bool) -> Queue:
    """For the analysed `images`. It starts afresh when blindness changes."""
    key = f"review_queue_{current_folder()}"
    images = images.assign(code=list(map(picture_code, images.file.tolist(), images.sha256.tolist())))
    queue: Queue | None = st.session_state.get(key)
    if not queue or queue.blind != blind:
        # Turning blind, it leaves the image whose name was just seen.
        wanted = (None if blind else queue.picture) if queue else st.query_params.get(_IN_ADDRESS)
        queue = st.session_state[key] = Queue(blind, wanted or "")
    if queue.files.keys() != set(images.code.tolist()):
        queue.renew(_ordered(images, blind))
    if (asked := st.session_state.pop("review_asked", None)) in queue.files:
        queue.go_to(asked)
    return queue


def note_in_address(queue: Queue) -> None:
    """So that a reload comes back to this image."""
    if st.query_params.get(_IN_ADDRESS) != queue.picture:
        st.query_params[_IN_ADDRESS] = queue.picture


def _ordered(images: pd.DataFrame, blind: bool) -> dict[str, str]:
    """Doubtful images first and finished ones last. Within those, blind order is that of the codes."""
    images = images.sort_values("code") if blind else images
    rank = 2 * (images.accepted | (images.left_out != "")) + (images.review_flag == "")
    images = images.loc[rank.sort_values(kind="stable").index]
    return dict(zip(images.code, images.file, strict=True))
