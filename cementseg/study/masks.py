"""The masks in a study's export folder, where people may have put work of their own."""

import hashlib

from cementseg.files import write_whole
from cementseg.report.results import Results
from cementseg.study.store import Store


def export_masks(store: Store, results: Results) -> None:
    """Make `export/masks` hold the masks of `results`, reading one at a time.

    The study's own outdated masks are deleted. One that a person has edited in place is moved to
    `edited-masks`, and their other files are left alone.
    """
    wanted = results.masked_files
    export, missing = store.folder / "export", dict(wanted)
    for path in list((export / "masks").rglob("*.png")):
        name = path.relative_to(export).as_posix()
        if not path.is_file():
            continue
        content = path.read_bytes()
        if name in wanted and content == results.mask(wanted[name]):
            del missing[name]
        else:
            digest = hashlib.sha256(content).hexdigest()
            if (store.folder / "maps" / f"{digest}.png").exists():
                path.unlink()
            elif name in wanted:
                write_whole(store.folder / "edited-masks" / f"{path.stem} {digest[:8]}.png", content)
                path.unlink()
    for name, file in missing.items():
        if not (path := store.inside(f"export/{name}")).exists():
            write_whole(path, results.mask(file))
