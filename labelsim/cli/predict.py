"""`labelsim predict`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, progress_bar
from labelsim.logs.errors import InputError

_OWN_HEADER = b"file,probability,label"


@command("predict", "labelsim predict model.safetensors new-images/ --out predictions.csv")
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="What `labelsim train` saved.")],
    images: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="An image, a folder, or a CSV list of files.")
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE.csv", help="Where the predictions go.")
    ],
) -> None:
    """Give each image a probability and a label with a trained model."""
    if out.exists() and not (out.is_file() and out.resolve() != images.resolve() and _is_own(out)):
        raise InputError(
            f"--out {out} exists, and is not an earlier output of this command. "
            "Name a new file, or remove that one."
        )

    from labelsim.logs.files import write_csv
    from labelsim.study.training import load_model

    with progress_bar("Images") as progress:
        predictions = load_model(model).predict(images, progress)
    write_csv(predictions, out)
    positives = predictions["label"].sum()
    typer.echo(f"Labelled {positives:,} of {len(predictions):,} positive.\nPredictions: {out}")


def _is_own(path: Path) -> bool:
    with path.open("rb") as existing:
        return existing.readline(100).rstrip(b"\r\n") == _OWN_HEADER or not path.stat().st_size
