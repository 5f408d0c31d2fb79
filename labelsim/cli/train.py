"""`labelsim train`."""

from pathlib import Path
from typing import Annotated

import typer

from labelsim.cli.console import command, progress_bar
from labelsim.cli.options import Assignments, Force
from labelsim.cli.printing import Command, set_options, show, unused
from labelsim.scenarios.errors import ScenarioError


@command("train", "labelsim train images/ --labels labels.csv --out model.safetensors")
def train(
    source: Annotated[
        str,
        typer.Argument(
            metavar="IMAGES",
            help="A folder of images or a CSV list of them; or a scenario, for simulated labels.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE.safetensors", help="Where the model goes.")
    ],
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv",
            help="What `labelsim aggregate` wrote. Default: the images' own classes.",
        ),
    ] = None,
    positive: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="Without --labels: a positive class; repeatable."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="With a scenario: whose labels to use.")
    ] = None,
    assignments: Assignments = None,
    force: Force = False,
) -> None:
    """Train a network on labelled images and save it. Run it again to continue if interrupted."""
    from labelsim.analysis.cnn import require_extra
    from labelsim.engine.loading import load_scenario
    from labelsim.logs.images import read_images
    from labelsim.outputs import check_outputs
    from labelsim.scenarios.files import built_in, input_paths
    from labelsim.scenarios.overrides import parse_assignment
    from labelsim.scenarios.schema import Scenario
    from labelsim.scenarios.validation import changed
    from labelsim.workflows import train as training
    from labelsim.workflows.studies import scenario_inputs

    require_extra()
    overrides = dict(map(parse_assignment, assignments or []))
    simulated = source.endswith(".toml") or (source in built_in() and not Path(source).exists())
    if simulated and (labels or positive):
        raise ScenarioError("a scenario makes its own labels; remove --labels and --positive")
    if method is not None and not simulated:
        raise ScenarioError("--method needs a scenario; give it to `labelsim aggregate` instead")
    if simulated:
        scenario = load_scenario(source, overrides)
        inputs = list(scenario_inputs(source, scenario))
    else:
        named = input_paths(changed(Scenario(), overrides)).values()
        inputs = [Path(source), *read_images(source).files, *filter(None, [labels]), *named]
    check_outputs("train", inputs, others=[out], force=force)
    with progress_bar("Training") as progress:
        if simulated:
            model = training.train_simulated(scenario, method, progress=progress)
        else:
            model = training.train(
                source, labels, overrides, positive=positive or (), progress=progress
            )
    model.save(out, force=force)
    trained, *caveats = model.card.summary.splitlines()
    then = Command(
        "Next, see how such networks do against the truth",
        ["run", source, *set_options(assignments or [])],
    )
    if images := scenario.tasks.images if simulated else source:
        words = ["predict", out, Path(images), "--out", unused(out.parent / "predictions.csv")]
        then = Command("Next, label images with it, putting new ones in place of these", words)
    show([trained], caveats[::-1], files={"Model": out}, then=[then])
