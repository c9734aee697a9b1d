"""Working on a few frames at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from cementseg.machine import usable_cores

Result = TypeVar("Result")
_MOST_WORKERS = 8
_PIXELS_AT_ONCE = 4_000_000


def workers_for(pixels: int) -> int:
    """How many frames of this size to work on at once."""
    return max(1, min(usable_cores(), _MOST_WORKERS, _PIXELS_AT_ONCE // pixels))


def in_threads(
    work: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[Result]:
    """As `itertools.starmap`. Unlike `Executor.map` it reads only a little ahead, so memory stays level."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for each in arguments:
            waiting.append(pool.submit(work, *each))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
