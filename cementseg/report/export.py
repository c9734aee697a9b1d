"""Sets of output files, written to a folder or packed in a zip."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from cementseg.files import write_whole
from cementseg.micrograph import InputError
from cementseg.report.figures import all_figures
from cementseg.report.html import report_bytes
from cementseg.report.results import Results
from cementseg.report.svg import png_bytes
from cementseg.report.tables import TABLES, csv_bytes, workbook_bytes

Files = Iterator[tuple[str, bytes]]  # relative path and content, made one at a time


def write_export(results: Results, folder: Path) -> None:
    """The CSV files and report.html."""
    _write(chain(csv_files(results), [("report.html", report_bytes(results))]), folder)


def write_everything(results: Results, folder: Path, decimal_comma: bool = False) -> None:
    """The CSV files, report, workbook, figures, masks and overlays."""
    _write(every_file(results, decimal_comma), folder)


def every_file(results: Results, decimal_comma: bool = False) -> Files:
    yield from csv_files(results, decimal_comma)
    yield "report.html", report_bytes(results)
    yield "results.xlsx", workbook_bytes(results)
    yield from figure_files(results)
    yield from mask_files(results)
    yield from overlay_files(results)


def csv_files(results: Results, decimal_comma: bool = False) -> Files:
    for name, table in TABLES.items():
        yield f"{name}.csv", csv_bytes(table(results), decimal_comma)


def figure_files(results: Results) -> Files:
    for name, figure in all_figures(results).items():
        yield f"figures/{name}.svg", figure.svg.encode()
        yield f"figures/{name}.png", png_bytes(figure.svg)


def mask_files(results: Results) -> Files:
    """At the paths that the `mask` column gives."""
    for path, file in results.masked_files.items():
        yield path, results.mask(file)


def overlay_files(results: Results) -> Files:
    for path, file in results.masked_files.items():
        yield f"overlays/{path.removeprefix('masks/')}", results.overlay(file)


def zip_bytes(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files:
            packing = zipfile.ZIP_STORED if name.endswith((".png", ".xlsx")) else zipfile.ZIP_DEFLATED
            archive.writestr(name, content, packing)
    return packed.getvalue()


def _write(files: Iterable[tuple[str, bytes]], folder: Path) -> None:
    """Each file appears whole or not at all. One that is locked does not hold back the others."""
    locked = []
    for name, content in files:
        try:
            write_whole(folder / name, content)
        except PermissionError:
            locked.append(name)
        except OSError as error:
            raise InputError(f"{folder / name} could not be written: {error.strerror}.") from error
    if locked:
        raise InputError(
            f"Could not write {', '.join(locked[:6])} in {folder}, so what is there is out of date. "
            "Close it in Excel or whatever has it open, check that the folder is writable, and run again."
        )
