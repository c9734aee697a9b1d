"""The command line. Exit status: 0 if all went well, 1 if some files failed, 2 for a wrong call."""

import argparse
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import get_args

from cementseg.compare.design import Fields
from cementseg.growth import recipes as growth
from cementseg.locations import DEFAULT_MODEL
from cementseg.micrograph import InputError
from cementseg.train.recipes import RECIPES


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="replace", line_buffering=True
            )  # µm², also on Windows
    options = _parser().parse_args(arguments)
    try:
        return _imported(options.command).run(options)
    except (InputError, OSError) as error:
        print(f"cementseg {options.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. What was finished is saved; run the same command to go on.", file=sys.stderr)
        return 130


def _imported(command: str) -> ModuleType:
    """What imports make is never garbage, so the collector is kept from searching it.

    It would do so all through the imports and at exit, and in the app after every run of a page.
    """
    gc.disable()
    try:
        return importlib.import_module(f"cementseg.commands.{command}")
    finally:
        gc.freeze()
        gc.enable()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cementseg", description="Crack area in µm² from images of cement.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("app", "open the app in a browser", _app),
        ("info", "show size, scale and data bar of image files", _info),
        ("analyze", "find and measure cracks, and compare mixes", _analyze),
        ("train", "make a model from labelled images", _train),
        ("evaluate", "score a model on labelled images", _evaluate),
        ("growth", "follow cracks through a sequence of frames, from a few labelled ones", _growth),
    ):
        add_options(
            commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        )
    return parser


def _app(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", nargs="?", type=Path, metavar="STUDY", help="default: the one last chosen in the app"
    )
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free one from 8501")
    parser.add_argument("--host", metavar="ADDRESS", help="serve other machines too, behind a sign-in")


def _info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="an image, a folder or a zip")
    parser.add_argument("--json", action="store_true", help="print a list with an object for each file")


def _analyze(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="an image, a folder or a zip")
    add("--out", required=True, type=Path, metavar="STUDY", help="the study to make or add to")
    add("--samples", type=Path, metavar="SHEET", help="CSV or xlsx with file, mix, specimen and more")
    add("--pixel-size", metavar="0.5um", help="for the images that have no scale of their own")
    add(
        "--reference-width",
        metavar="127mm",
        help="magnification × field width, for images of no named instrument",
    )
    add("--masks", type=Path, metavar="DIR", help="measure these masks and do not run the model")
    add("--model", type=Path, metavar="DIR", help="default: the study's own, else the shipped model")
    add("--scheduler", metavar="ADDRESS", help="spread the images over the workers of this Dask scheduler")
    add("--fields", choices=get_args(Fields), help="how the imaged fields were chosen")
    add("--reference-mix", metavar="MIX", help="percentages are of this mix; default: Control")
    add("--primary-band", metavar="0.5um", help="a pixel size in the band that gets the verdict")
    add("--everything", action="store_true", help="also save workbook, figures and overlays in STUDY/saved")
    add("--decimal-comma", action="store_true", help="as --everything, with 0,5 and ; in those CSV files")


def _labelled_images(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", type=Path, metavar="IMAGES", help="a folder or zip of images, or a reviewed study")
    add("--within", type=Path, metavar="DIR", help="masks of where labels were drawn; the rest is ignored")
    _labels(parser)


def _labels(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", type=Path, help="a folder of masks, or a VIA, LabelMe or COCO export; a study needs none")
    add("--line-width", type=float, metavar="PX", help="the width of cracks that were drawn as centre lines")
    add(
        "--crack-class",
        action="append",
        default=[],
        metavar="NAME",
        help="a class that is crack; may be repeated",
    )


def _train(parser: argparse.ArgumentParser) -> None:
    _labelled_images(parser)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="MODEL", help="the model folder to write")
    add("--recipe", choices=RECIPES, default="adapt", help="default: adapt, which begins from --model")
    add("--minutes", type=float, metavar="N", help="for the whole run; default: the recipe's own length")
    add("--seed", type=int, default=0, metavar="N")
    add("--model", type=Path, default=DEFAULT_MODEL, metavar="DIR", help="default: the shipped model")
    add(
        "--textures",
        nargs="+",
        type=Path,
        default=[],
        metavar="DIR",
        help="crack-free images to simulate cracks on",
    )
    add(
        "--credit", action="append", default=[], metavar="TEXT", help="the data and their terms, for the card"
    )
    add("--name", help="for the model column; default: the folder's name")


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _labelled_images(parser)
    add = parser.add_argument
    add("--model", type=Path, default=DEFAULT_MODEL, metavar="DIR", help="default: the shipped model")
    add("--json", action="store_true", help="print pooled and per-image scores as JSON")
    add("--out", type=Path, metavar="DIR", help="save scores.csv, a plot of the areas and the worst images")


def _growth(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("frames", type=Path, metavar="FRAMES", help="a folder, zip, multi-page TIFF or video, or STUDY again")
    _labels(parser)
    add("--out", required=True, type=Path, metavar="STUDY", help="the study that holds the sequence")
    add("--background", type=Path, metavar="PATH", help="one uncracked frame or a folder; default: the first")
    add("--pixel-size", metavar="100um", help="for frames that have no scale of their own")
    add("--frame-interval", metavar="0.5us", help="the time from one frame to the next")
    add("--minutes", type=float, default=3, metavar="N", help="for the whole command; default: 3")
    add("--save-probabilities", action="store_true", help="also write a 16-bit PNG for each frame")
    add("--seed", type=int, default=0, metavar="N")
    add = parser.add_argument_group("method", "What is not given comes from the recipe.").add_argument
    add("--recipe", choices=growth.RECIPES, default="quick", help="default: quick")
    add("--inputs", nargs="+", choices=get_args(growth.Input), help="what the network sees")
    add("--split", choices=get_args(growth.Split), help="which labels train and which validate")
    add("--filters", type=int, metavar="N", help="of the network's top level")
    add("--pooling", type=int, metavar="N", help="steps down the U-Net")
    add("--layers", type=int, metavar="N", help="residual blocks at each step")
    add("--steps", type=int, metavar="N", help="train for this many steps, whatever time it takes")
    add("--pretrained", type=Path, metavar="STUDY", help="start from the network of another sequence")
    add("--time", action=argparse.BooleanOptionalAction, help="open cracks stay open; no if they can heal")
    add("--drift", action=argparse.BooleanOptionalAction, help="correct for movement of camera or specimen")
