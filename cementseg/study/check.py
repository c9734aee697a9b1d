"""The tiles that were drawn to check a study's masks, and a person's tracings, as the study keeps them.

Tiles name their picture by its hash, so they outlast new names, groups, scales, masks and models.
"""

import json
from dataclasses import asdict, replace

from cementseg.compare.tiles import Round, Tile
from cementseg.study.store import Transaction

_ROUNDS, _TRACINGS = "check_rounds", "check_tracings"  # the latter: stored file and crack pixels, by tile


def stored_rounds(study: Transaction) -> list[Round]:
    traced = {name: pixels for name, (_, pixels) in study.setting(_TRACINGS, {}).items()}

    def restored(stored: dict) -> Tile:
        tile = Tile(**stored)
        return replace(tile, box=tuple(stored["box"]), traced_px=traced.get(tile.name))

    rounds = study.setting(_ROUNDS, [])
    return [Round(each["marked_px"], list(map(restored, each["tiles"]))) for each in rounds]


def add_round(study: Transaction, drawn: Round) -> None:
    study.set(_ROUNDS, [*study.setting(_ROUNDS, []), asdict(drawn)])


def tracing_files(study: Transaction) -> dict[str, str]:
    """By the tile's name."""
    return {name: file for name, (file, _) in study.setting(_TRACINGS, {}).items()}


def save_tracing(study: Transaction, tile: Tile, file: str, crack_px: int) -> None:
    study.set(_TRACINGS, study.setting(_TRACINGS, {}) | {tile.name: (file, crack_px)})


def rename_picture(study: Transaction, old_sha256: str, new_sha256: str) -> None:
    """Have the tiles of a picture follow it into another file. Their names begin with its hash."""
    for name in (_ROUNDS, _TRACINGS):
        if stored := study.setting(name):
            study.set(name, json.loads(json.dumps(stored).replace(old_sha256[:16], new_sha256[:16])))


def forget_check(study: Transaction) -> None:
    study.set(_ROUNDS, [])
    study.set(_TRACINGS, {})
