"""The study that a browser tab has open. All else is read from that study, so a reload loses nothing."""

import os
from pathlib import Path

import streamlit as st

from cementseg.files import write_whole
from cementseg.micrograph import InputError
from cementseg.read.tree import STUDY_DATABASE
from cementseg.report.results import Results
from cementseg.segment.model import Model
from cementseg.study.study import Study
from cementseg.ui.gate import visitor_folder
from cementseg.ui.launch import SHARED_VARIABLE, STUDY_VARIABLE, app_home
from cementseg.ui.worker import Worker

FIRST_STUDY = "my-study"
_LAST_OPENED = "last-opened.txt"


def is_shared() -> bool:
    """Whether the app is served to other machines. Its visitors then reach nothing but their own folders."""
    return bool(os.environ.get(SHARED_VARIABLE))


def studies_home() -> Path:
    """The folder for this person's new studies and whatever else pages make. Call it in a page's run only."""
    if not is_shared():
        return app_home()
    if "visitor" not in st.session_state:  # the cookies are gone while the connection is down
        st.session_state.visitor = visitor_folder(st.context.cookies)
    return app_home() / "visitors" / st.session_state.visitor


def typed_path(text: str) -> Path:
    """A path as a person types or pastes it. A relative one lies in `studies_home`."""
    text, home = text.strip().strip('"'), studies_home()
    if "\0" in text:
        raise InputError("The path holds an invisible character. Type it again.")
    if is_shared():  # judged by its spelling, since even looking at a network path opens a connection
        path = Path(os.path.normpath(home / text))
        if home not in path.parents:
            raise InputError(f"{text} lies outside your own folder. Type a plain name, or upload the files.")
        return path
    return (home / os.path.expanduser(text)).resolve()  # noqa: PTH111 (Path.expanduser raises on ~nobody)


def given_study() -> Path | None:
    """The study that the app was started with. When it is shared, all visitors may open this one."""
    return Path(os.environ[STUDY_VARIABLE]) if os.environ.get(STUDY_VARIABLE) else None


def current_folder() -> Path:
    if "study_folder" not in st.session_state:
        chosen = _chosen().get(studies_home())
        st.session_state.study_folder = chosen or given_study() or _last_opened()
    return st.session_state.study_folder


def current_study() -> Study:
    return Study(current_folder())


def open_study(folder: Path) -> Study:
    """Switch this tab to a study. Reloads and later starts of the app open it too."""
    study = Study(folder)
    st.session_state.study_folder = study.folder
    _chosen()[studies_home()] = study.folder
    write_whole(studies_home() / _LAST_OPENED, str(study.folder).encode())
    reset_widgets()
    return study


def current_results() -> Results:
    return results_of(current_study())


def results_of(study: Study) -> Results:
    """`study.results()`, worked out once for each change."""
    return _latest(study.folder).results


def current_worker() -> Worker:
    return _worker(current_study().folder)


def current_model() -> Model:
    folder = current_study().model_folder
    return _model(folder, max((file.stat().st_mtime for file in folder.glob("*")), default=0))


def widget_key(name: str) -> str:
    """A key for a widget whose contents go into the study, and which `reset_widgets` empties."""
    return f"{name}_{st.session_state.get('generation', 0)}"


def reset_widgets() -> None:
    st.session_state.generation = st.session_state.get("generation", 0) + 1


def _last_opened() -> Path:
    note = studies_home() / _LAST_OPENED
    if note.is_file():
        folder = Path(note.read_text("utf-8"))
        if (folder / STUDY_DATABASE).is_file() and (not is_shared() or studies_home() in folder.parents):
            return folder
    return studies_home() / FIRST_STUDY


@st.cache_resource(show_spinner=False)
def _chosen() -> dict[Path, Path]:
    """The study that each person, known by their folder, has switched to since the app was started."""
    return {}


class _Latest:
    def __init__(self, folder: Path):
        self._study = Study(folder)
        self._revision, self.results = self._study.revision, self._study.results()

    def holds(self) -> bool:
        return self._revision == self._study.revision


@st.cache_resource(max_entries=8, validate=_Latest.holds, show_spinner=False)
def _latest(folder: Path) -> _Latest:
    return _Latest(folder)


@st.cache_resource(show_spinner=False)
def _worker(folder: Path) -> Worker:
    return Worker(Study(folder))


@st.cache_resource(max_entries=1, show_spinner=False)
def _model(folder: Path, modified: float) -> Model:
    return Model(folder)
