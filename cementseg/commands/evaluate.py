"""`cementseg evaluate`"""

import json
import sys
from argparse import Namespace

from cementseg.commands.labelled import example_reader
from cementseg.segment.model import Model
from cementseg.train.evaluation import Evaluation, evaluate, write_evaluation

_LINES = {
    "dice": ("Dice", ".3f"),
    "iou": ("IoU", ".3f"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "auc_pr": ("AUC-PR", ".3f"),
    "centre_line_dice": ("Centre-line Dice", ".3f"),
    "area_bias": ("Bias of the total area", "+.1%"),
    "median_area_error": ("Median error of an image's area", ".1%"),
    "crack_free_marked_fraction": ("Area marked on crack-free images", ".3%"),
}


def run(options: Namespace) -> int:
    model, reader = Model(options.model), example_reader(options)
    evaluation = evaluate(model, reader)
    for line in reader.notes + reader.failures + _flattering(evaluation):
        print(line, file=sys.stderr)
    if options.out:
        write_evaluation(evaluation, options.out)
    if options.json:
        about = {"model": model.id, "threshold": model.threshold, "failed": reader.failures}
        print(
            json.dumps(
                about | evaluation.pooled | {"per_image": evaluation.per_image}, indent=2, allow_nan=False
            )
        )
    else:
        print(f"{model.id}, threshold {model.threshold:g}, pooled over {len(evaluation.per_image)} images")
        for name, (label, form) in _LINES.items():
            value = evaluation.pooled[name]
            print(f"  {label:<34}{'no such images' if value is None else format(value, form)}")
        print("Most wrong pixels: " + ", ".join(file for file, _ in evaluation.worst))
    return int(bool(reader.failures))


def _flattering(evaluation: Evaluation) -> list[str]:
    """Why these scores may be higher than on new images."""
    rows = evaluation.per_image
    counts = {
        "The model learnt from": sum(row["learnt_from"] for row in rows),
        "The label is the model's own mask on": sum(
            row["dice"] == 1 and row["true_area_px"] > 0 for row in rows
        ),
    }
    return [
        f"{reason} {count} of the {len(rows)} images, so expect lower scores on others."
        for reason, count in counts.items()
        if count
    ]
