"""Which images of a mix show one specimen. Each specimen too many is a replicate that was never cast."""

from collections.abc import Sequence

from cementseg.grouping import grouped
from cementseg.read.names import unify_specimens
from cementseg.study.records import Details, Entry


def settle_specimens(entries: Sequence[Entry], details: Sequence[Details]) -> None:
    """Give each specimen one name in `details`, and name the images that have none as far as is safe."""
    for of_mix in grouped(details, lambda detail: detail["mix"]):
        for detail, name in zip(of_mix, unify_specimens([one["specimen"] for one in of_mix]), strict=True):
            detail["specimen"] = name

    def kind(image: tuple[Entry, Details]) -> tuple[str, ...]:
        return image[1]["mix"], image[1]["condition"], image[1].get("modality", "")

    for alike in grouped(zip(entries, details, strict=True), kind):
        # Whoever types a specimen sees the others as 1 in the same table, and so leaves them that.
        named = {detail["specimen"] for entry, detail in alike if "specimen" not in entry.typed} - {""}
        default = "" if len(named) > 1 else min(named, default="1")
        for _, detail in alike:
            detail["specimen"] = detail["specimen"] or default
