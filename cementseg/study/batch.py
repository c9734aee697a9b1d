"""Many images through `analysis` at once, on this machine or a cluster. One thread writes their rows."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from typing import Protocol

from cementseg.micrograph import InputError
from cementseg.segment.model import Model
from cementseg.study.analysis import Analysed
from cementseg.study.records import USER_MASK, Entry
from cementseg.study.store import Record, Store, Transaction, stored_files
from cementseg.study.threads import local_workers

_MEASURES_VERSION = 2  # raise it when the same file and mask come to give other numbers
_LOOK_AGAIN_SECONDS = 1  # for new workers, and on Windows for Ctrl+C


class Workers(Protocol):
    def has_room(self, running: list[Entry]) -> bool:
        """Whether to hand out another image. Work in flight is bounded, so memory stays level."""

    def submit(self, entry: Entry) -> Future: ...

    def collect(self, future: Future) -> Analysed:
        """The outcome of a finished future, with its files in the study."""


def waiting(records: list[Record], model_id: str) -> list[Entry]:
    """The images with no result yet, one from another model, or a failure that may not recur."""
    return [
        entry
        for entry, result in records
        if result is None
        or result.try_again
        or (not result.error and result.model not in (USER_MASK, model_id))
    ]


def drop_outdated_measures(study: Transaction) -> None:
    """Users' masks that an earlier release measured wait again. A model's do through the model's id."""
    if study.setting("measures", 1) < _MEASURES_VERSION:
        for entry, result in study.records():
            if result and result.model == USER_MASK:
                study.save_result(entry.file, None)
        study.set("measures", _MEASURES_VERSION)


def analyse(
    store: Store, entries: list[Entry], model: Model, scheduler: str | None = None
) -> Iterator[Entry]:
    """Analyse images, and yield each once its result is saved. One that fails does not stop the others."""
    if scheduler is None:
        for workers, group in local_workers(store, entries, model):
            with closing(workers):
                yield from _run(store, group, workers)
        return
    try:
        from cementseg.study.cluster import cluster
    except ModuleNotFoundError as error:
        raise InputError(
            f"A scheduler needs Dask, and {error.name} is not installed. "
            'In the cementseg folder, run: pip install ".[cluster]"'
        ) from error
    with cluster(scheduler, store, model) as remote:
        yield from _run(store, entries, remote)


def _run(store: Store, entries: list[Entry], workers: Workers) -> Iterator[Entry]:
    queue, running = deque(entries), dict[Future, Entry]()
    while queue or running:
        while workers.has_room(list(running.values())) and queue:
            entry = queue.popleft()
            running[workers.submit(entry)] = entry
        if done := wait(running, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED).done:
            finished = [(running.pop(future), workers.collect(future)) for future in done]
            again = _save(store, finished)
            queue.extend(again.values())
            yield from (entry for entry, _ in finished if entry.file not in again)


def _save(store: Store, finished: list[tuple[Entry, Analysed]]) -> dict[str, Entry]:
    """Save results in one transaction, and return the images that a person has corrected meanwhile."""
    again = {}
    with store.writing() as study:
        for entry, analysed in finished:
            now = study.record(entry.file)
            if not now or now[0].inputs != entry.inputs:  # it was removed or replaced
                continue
            if now[0].review == entry.review:
                store.retire(stored_files([now]))
                study.save_result(entry.file, *analysed)
            else:
                again[entry.file] = now[0]
    return again
