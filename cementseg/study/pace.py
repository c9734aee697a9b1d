"""How far a batch is, and how long it will still take."""

import math
import time


class Pace:
    def __init__(self, total: int = 0):
        self.done, self.total = 0, total
        self._started = self._updated = time.monotonic()

    def update(self, done: int, total: int) -> None:
        self.done, self.total, self._updated = done, total, time.monotonic()

    @property
    def seconds_left(self) -> float:
        """Infinite until an image is done."""
        return (
            (self._updated - self._started) / self.done * (self.total - self.done) if self.done else math.inf
        )

    def __str__(self) -> str:
        text, left = f"{self.done} of {self.total} images", self.seconds_left
        if not 0 < self.done < self.total:
            return text
        return f"{text}, about {f'{left / 60:.0f} min' if left > 90 else f'{max(left, 1):.0f} s'} left"
