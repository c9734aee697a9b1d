"""How a batch shares this machine's cores and memory."""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from cementseg.grouping import grouped
from cementseg.machine import free_bytes, usable_cores
from cementseg.micrograph import InputError
from cementseg.read.decode import pixel_count
from cementseg.segment.model import BLOCK, Model
from cementseg.segment.tiling import TILE
from cementseg.study.analysis import Analysed, attempt
from cementseg.study.records import Entry
from cementseg.study.store import Store

_MOST_WORKERS = 16  # more would queue for the interpreter, so further cores go to the network
_BYTES_A_CORE = 10**9  # keeps a small machine to one mosaic at a time, however much memory it has
# Bytes a pixel, and the most pixels at once: for the network, the coarse passes, and a decoded photograph.
_NEEDS = ((150, TILE**2), (16, BLOCK[0] ** 2), (6, math.inf))


def workers_for(pixels: int, cores: int, memory: int) -> int:
    """How many images of this size to work on at once, with so many bytes of `memory` free.

    One more than there are cores fills the time in which another waits for the disk.
    """
    need = int(sum(size * min(pixels, most) for size, most in _NEEDS))
    return max(1, min(cores + 1, _MOST_WORKERS, min(memory // 2, cores * _BYTES_A_CORE) // max(need, 1)))


class Threads:
    """Workers that share one model. Decoding, the network and encoding all run outside the interpreter."""

    def __init__(self, count: int, store: Store, model: Model):
        self._count, self._store, self._model = count, store, model
        self._pool = ThreadPoolExecutor(count)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def has_room(self, running: list[Entry]) -> bool:
        return len(running) < 2 * self._count

    def submit(self, entry: Entry) -> Future[Analysed]:
        return self._pool.submit(attempt, self._store, entry, self._model)

    def collect(self, future: Future[Analysed]) -> Analysed:
        return future.result()


def local_workers(store: Store, entries: list[Entry], model: Model) -> Iterator[tuple[Threads, list[Entry]]]:
    """The images in groups of like size, each with its workers and with the model set up for them."""
    cores, memory = usable_cores(), free_bytes()
    at_once = {entry.file: workers_for(_pixels(store, entry), cores, memory) for entry in entries}
    for group in grouped(entries, lambda entry: at_once[entry.file]):
        count = min(at_once[group[0].file], len(group))
        if not all(entry.inputs.user_mask or entry.inputs.refusal for entry in group):
            # Each worker computes in its own run, and all share the network's further threads.
            model.open(threads=max(cores - count, 0) + 1)
        yield Threads(count, store, model), group


def _pixels(store: Store, entry: Entry) -> int:
    with suppress(InputError):  # its analysis will say what is wrong
        return pixel_count(store.file(entry.inputs.original))
    return 0
