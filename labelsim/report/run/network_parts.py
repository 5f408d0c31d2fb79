"""A report's sections on trained networks: their errors, calibration and tuning."""

import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.report.figures.lines import calibration_lines
from labelsim.report.names import capital
from labelsim.report.numerals import percent
from labelsim.report.page import Part
from labelsim.report.run.ranking import arm_name, mean_scores, ranking, with_words
from labelsim.report.run.sweeps import (
    ERRORS,
    MOST_ROWS,
    against_sweep,
    method_colours,
    method_lines,
    sweep_figure,
)
from labelsim.scenarios.schema import Scenario

STAGES = {"crowd": "Labels", "cnn": "Network"}
_SHOWN_ARMS = 3


def cnn_parts(results: RunTables) -> list[Part]:
    ranked = ranking(results, "cnn", "error_cost")
    if ranked.empty:
        return [Part("Trained networks", ["Too few tasks were labelled to train on."])]
    colours, points = method_colours(results), against_sweep(results, "cnn")
    if not results.scenario.sweep:
        points = pd.concat(
            against_sweep(results, stage).assign(x=title) for stage, title in STAGES.items()
        )
    setups = dict.fromkeys(setup(arm.scenario) for arm in results.arms if arm.scenario.model)
    errors = Part(
        "Errors of the trained networks",
        [
            *list(setups)[:_SHOWN_ARMS],
            "Each network is tuned against the crowd's labels alone, then scored against the truth "
            "on images that it has not seen in any rotation. Bands and bars hold nine contests in "
            "ten. The table starts with the networks whose errors cost least.",
        ],
        {"cnn-errors": sweep_figure(results, points, ERRORS, colours)},
        _beside_labels(results, ranked[:MOST_ROWS]),
    )

    by_cost = ranked.index.get_level_values("arm")
    shown = {arm: capital(arm_name(results, arm)) for arm in by_cost[[0, -1]]}
    curve = results.curves_by_arm["calibration"]
    curve = curve[(curve["stage"] == "cnn") & curve["arm"].isin(shown)]
    curve = curve.assign(panel=curve["arm"].map(shown), line=method_lines(curve))
    wide = curve.pivot(index=["panel", "line", "at"], columns="metric", values="mean")
    calibration = Part(
        "Calibration of the trained networks",
        ["Above the dotted line, positives are more common than the network says."],
        {"cnn-calibration": calibration_lines(wide.reset_index(), colours)},
    )
    tuning = Part(
        "What tuning chose",
        ["The value chosen most often. If it is at an end of the grid, try a wider grid."],
        table=_usual_choices(results).head(MOST_ROWS),
    )
    return [errors, calibration, tuning]


def setup(scenario: Scenario) -> str:
    """The images, backbone and mode, in a sentence."""
    model, images = scenario.model, scenario.tasks.images
    assert model is not None
    shown = "drawn blood cells" if images is None else _last_two(images)
    weights = "pretrained" if model.weights is None else f"weights from {_last_two(model.weights)}"
    if model.crop < 1:
        shown += f", the middle {model.crop:.0%} of each side"
    if model.augment:
        shown += ", in every turn"
    if model.layer:
        weights += f", as far as {model.layer}"
    size = f"{model.image_size} pixels" if model.image_size else "the backbone's own size"
    return (
        f"Images: {shown}, at {size}. Backbone: {model.backbone}, {weights}. "
        f"Mode: {model.training}, with {model.folds} folds, drawn {model.tuning_repeats}x to tune "
        f"and {model.repeats}x to evaluate in each contest."
    )


def _last_two(path: str) -> str:
    return "/".join(path.replace("\\", "/").split("/")[-2:])


def _beside_labels(results: RunTables, ranked: pd.DataFrame) -> pd.DataFrame:
    table = ranked.index.to_frame(index=False)
    stages = {"labels": mean_scores(results, "crowd").loc[ranked.index], "network": ranked}
    for title, metric in zip(("misses", "false alarms", "ECE"), ERRORS, strict=True):
        for stage, means in stages.items():
            values = means[metric] if metric == "ece" else means[metric].map(percent)
            table[f"{title}, {stage}"] = values.to_numpy()
    table["AUC, network"] = ranked["auc"].to_numpy()
    return with_words(results, table)


def _usual_choices(results: RunTables) -> pd.DataFrame:
    shares = results.curves_by_arm["tuning"]
    usual = shares.loc[shares.groupby(["arm", "method", "metric"])["mean"].idxmax()]
    usual = usual.assign(at=usual["at"].map("{:g}".format))
    table = usual.pivot(index=["arm", "method"], columns="metric", values="at").reset_index()
    return with_words(results, table)
