"""`labelsim predict`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli import suggestions
from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import Force
from labelsim.cli.printing import show


@command("predict", "labelsim predict model.safetensors new-images/ --out predictions.csv")
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="What `labelsim train` saved.")],
    images: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="An image, a folder, or a CSV list of files.")
    ],
    out: Annotated[
        Path,
        typer.Option(
            "--out",
            metavar="FILE",
            help="Where the predictions go: .csv, .parquet, .jsonl or .xlsx.",
        ),
    ],
    force: Force = False,
) -> None:
    """Give each image a probability and a label with a trained model."""
    from labelsim.logs.exporting import write_table
    from labelsim.outputs import check_outputs, record_output
    from labelsim.workflows.train import load_model

    check_outputs("predict", [model, images], tables=[out], force=force)
    with progress_bar("Images") as progress:
        predictions = load_model(model).predict(images, progress)
    written = write_table(predictions, out)
    record_output("predict", out)
    positives = predictions["label"].sum()
    show(
        [f"Labelled {positives:,} of {len(predictions):,} images positive."],
        ["The network inherits the errors of the labels that it was trained on."],
        notes=written,
        files={"Predictions": out},
        then=suggestions.audit(predictions, out),
    )
