"""Work on a study that goes on when the page is switched, reloaded or closed."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from cementseg.segment.model import Model
from cementseg.study.pace import Pace
from cementseg.study.study import Study
from cementseg.ui.memory import give_back_free_memory

_PAGE_FIRST_SECONDS = 1  # the page that shows a change should not share the interpreter with its export


class _StoppedError(Exception):
    pass


class Worker:
    """Analyses one study and keeps its export folder up to date, on a thread of its own.

    `pace` is set while images are being analysed; `error` is the last thing that went wrong.
    """

    def __init__(self, study: Study):
        self.pace: Pace | None = None
        self.error = ""
        self._study = study
        self._exported: int | None = None
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        self._analysis: list[Future] = []

    def analyze(self, model: Model, images: int) -> None:
        if self.pace is None:
            self.pace, self.error = Pace(images), ""
            self._stop.clear()
            self._analysis = [self._thread.submit(self._analyze, model, self.pace)]
            self.export_soon()

    def wait(self, seconds: float) -> None:
        """Until the analysis ends, or `seconds` have passed."""
        wait(self._analysis, seconds)

    def stop(self) -> None:
        self._stop.set()

    def export_soon(self) -> None:
        self._thread.submit(self._export)

    def _analyze(self, model: Model, pace: Pace) -> None:
        def advance(done: int, total: int) -> None:
            pace.update(done, total)
            if self._stop.is_set() or not threading.main_thread().is_alive():
                raise _StoppedError

        try:
            self._study.analyze(model, advance)
        except _StoppedError:
            pass
        except Exception as error:
            self.error = f"The analysis stopped: {error}"
        finally:
            self.pace = None

    def _export(self) -> None:
        try:
            if self._study.revision != self._exported:
                time.sleep(_PAGE_FIRST_SECONDS)
                revision = self._study.revision
                self._study.export()
                self._exported = revision
                give_back_free_memory()
                self.error = "" if self.error.startswith("Export") else self.error
        except Exception as error:  # nobody else would hear of it
            self.error = f"Export: {error}"
