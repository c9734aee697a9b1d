"""The one path from a sequence of frames to its results in a study."""

import hashlib
import io
import math
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
import tifffile

from cementseg.files import one_at_a_time, write_whole
from cementseg.growth.front import advances
from cementseg.growth.labels import NO_LABEL
from cementseg.growth.numbering import named_interval_s, ticks_of
from cementseg.growth.outputs import picture_names
from cementseg.growth.recipes import RECIPES, Recipe
from cementseg.growth.results import Growth
from cementseg.growth.timing import parse_interval_s
from cementseg.micrograph import InputError
from cementseg.read.tree import STUDY_DATABASE
from cementseg.read.units import parse_length_um
from cementseg.study import sequence_intake as intake
from cementseg.study.sequence import EXPORT, KIND, changing, export_growth, growth_of, saved_sequence
from cementseg.study.store import Store, content_hash
from cementseg.study.study import Study

PathLike = Path | str


def track_growth(
    frames: PathLike,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    background: PathLike | None = None,
    pixel_size: str | None = None,
    frame_interval: str | None = None,
    minutes: float = 3,
    save_probabilities: bool = False,
    seed: int = 0,
    recipe: str = "quick",
    pretrained: PathLike | None = None,
    line_width: float | None = None,
    crack_class: Sequence[str] = (),
    say: Callable[[str], None] = lambda line: None,
    began: float | None = None,
    **method: Any,
) -> Growth:
    """Follow the cracks through `frames`, and write the `export` folder of the study `out`.

    The arguments are those of `cementseg growth`. `method` changes the recipe: `inputs`, `split`, `filters`,
    `pooling`, `layers`, `steps`, `time` and `drift`. `say` gets lines of progress, and `minutes` count from
    the `time.monotonic()` that is `began`. Give `out` as `frames` to run on what the study holds.
    """
    began = time.monotonic() if began is None else began
    if not 0 < minutes < math.inf or not 0 <= seed < 2**32:
        raise InputError(f"The minutes must be above 0 and the seed 0 or more, not {minutes:g} and {seed}.")
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe}. Choose from {', '.join(RECIPES)}.")
    chosen = RECIPES[recipe].changed(**method)
    for text, parse in ((pixel_size, parse_length_um), (frame_interval, parse_interval_s)):
        if text is not None:
            parse(str(text))
    again = Path(frames).resolve() == Path(out).resolve()
    if not again and not labels and not (Path(out) / STUDY_DATABASE).is_file():
        raise InputError(NO_LABEL)
    weights = _weights(Path(pretrained)) if pretrained else None

    study = Study(out)
    with one_at_a_time(study.folder / ".growth.lock"):
        try:
            if not again:
                intake.add_frames(
                    study.store, Path(frames), [Path(path) for path in (labels, background) if path]
                )
            if background or not again:
                intake.set_background(study.store, Path(background) if background else None)
            notes = intake.set_labels(study.store, Path(labels), line_width, crack_class) if labels else []
            on_scale = intake.set_units(study.store, pixel_size, frame_interval, overrule=False)
            _run(study.store, chosen, seed, weights, (began, 60 * minutes), save_probabilities, notes, say)
        finally:
            shutil.rmtree(study.folder / KIND / "draft", ignore_errors=True)
            export_growth(study.store)
    study.export()
    growth = growth_of(study.store)
    assert growth
    return replace(growth, notes=on_scale + growth.notes)  # not saved, as a later scale would outdate it


def _weights(study: Path) -> bytes:
    if (study / STUDY_DATABASE).is_file() and (sequence := saved_sequence(Store(study))) and sequence.outcome:
        return Store(study).get(sequence.outcome["weights"])
    raise InputError(f"{study} holds no trained network. Give a study that `cementseg growth` has finished.")


def _run(
    store: Store,
    recipe: Recipe,
    seed: int,
    weights: bytes | None,
    clock: tuple[float, float],
    probabilities: bool,
    notes: list[str],
    say: Callable[[str], None],
) -> None:
    sequence = saved_sequence(store)
    if not sequence or not sequence.labels:
        raise InputError(NO_LABEL)
    labels = {
        at: sequence.label(store, name) for at, name in enumerate(sequence.names) if name in sequence.labels
    }
    if not any(mask.any() for mask in labels.values()):
        raise InputError("No label holds a crack, so there is nothing to learn from. Label a late frame.")
    from cementseg.growth.run import Task, run  # loads torch

    made_from = [sequence.labels, sequence.background_files]
    model = hashlib.sha256(repr((sequence.files, made_from, recipe, seed, weights)).encode()).hexdigest()[:8]
    draft, checkpoint = store.folder / KIND / "draft", store.folder / KIND / f"{model}.checkpoint"
    task = Task(
        sequence.frames(store),
        sequence.backgrounds(store),
        labels,
        sequence.sample,
        sequence.aspect,
        recipe,
        seed,
        weights,
    )
    shutil.rmtree(draft, ignore_errors=True)
    done = run(task, draft / "growth", probabilities, *clock, checkpoint, say)

    pictures = picture_names(sequence.names)
    measured = pd.DataFrame(done.rows).assign(
        file=sequence.names,
        analysed_area_px=int(task.sample.sum()),
        label=[
            "drawn" if name in sequence.drawn else "given" * (name in sequence.given)
            for name in sequence.names
        ],
        mask=[f"growth/masks/{name}" for name in pictures],
        probability=[f"growth/probabilities/{name}" * probabilities for name in pictures],
        model=f"{recipe.name} {hashlib.sha256(done.weights).hexdigest()[:8]}",
        sha256=[content_hash(file) for file in sequence.files] * (len(pictures) // len(sequence.files)),
    )
    ticks, on_spacing = ticks_of(sequence.names)
    arrival = io.BytesIO()
    tifffile.imwrite(arrival, done.arrival + 1, compression="zlib")
    write_whole(draft / "growth" / "arrival.tif", arrival.getvalue())
    outcome = {
        "made_from": made_from,
        "measured": measured.to_dict("list"),
        "stretches": advances(done.arrival, ticks).to_dict("list"),
        "arrival": store.put(KIND, arrival.getvalue(), ".tif"),
        "weights": store.put(KIND, done.weights, ".safetensors"),
        "method": asdict(recipe) | {"steps": done.steps, "seed": seed, "pretrained": weights is not None},
        "notes": notes + on_spacing + done.notes,
        "ticks": ticks,
        "interval_s": named_interval_s(sequence.names, ticks),
        "aspect": task.aspect,
    }
    with changing(store) as saved:
        if (exported := store.folder / EXPORT).exists():
            exported.replace(draft / "outdated")
        exported.parent.mkdir(exist_ok=True)
        (draft / "growth").replace(exported)
        saved.outcome = outcome
    for stale in checkpoint.parent.glob("*.checkpoint"):
        stale.unlink()
