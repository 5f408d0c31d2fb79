"""The prevalence paper's claims C1 to C6, about networks trained on Study 2's labels."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from labelsim.analysis.cnn import require_extra
from labelsim.analysis.cnn.difficulty import held_out_hardness
from labelsim.analysis.cnn.features import features_of
from labelsim.analysis.cnn.pictures import Photo
from labelsim.analysis.cnn.shared_cache import digest
from labelsim.analysis.intervals import mean_interval
from labelsim.engine.loading import arms_of, load_scenario
from labelsim.engine.runner import Runner
from labelsim.engine.tasks.images import image_groups
from labelsim.logs.files import cache_root, replacing
from labelsim.logs.images import read_images
from labelsim.papers.prevalence.studies import (
    BC,
    EB,
    GOLD,
    MISS,
    REB,
    REB_CR,
    VARIANTS,
    Condition,
    Studies,
)
from labelsim.papers.result import Reproduction
from labelsim.papers.scorecard import Check, exceeds, scorecard, verdict_sentence
from labelsim.progress import progress_lines
from labelsim.report.figures.lines import colours_for, metric_lines
from labelsim.report.page import Part, Report
from labelsim.report.run.network_parts import STAGES, setup
from labelsim.report.run.sweeps import ERRORS
from labelsim.scenarios.model import Model
from labelsim.scenarios.schema import Scenario

# One crowd per contest, so that a network is compared with the very labels that it learned from.
_ONE_CROWD = {"labels.resamples": 1}
_PAPER_REPEATS = {"model.tuning_repeats": 6, "model.repeats": 20}
CLAIMS = {
    "C1": "A network misses more after 20% gold than after 50%",
    "C2": "It misses more from yes/no labels than from sliders",
    "C3": "It misses least after crowd recalibration",
    "C4": "It misses less than its labels do, except with rEB",
    "C5": "Its calibration follows that of its labels",
    "C6": "It is worse calibrated than its labels",
}
# A cell's class lies in colour and texture, which ImageNet's last layers have learned to ignore.
_DRAWN: dict[str, Any] = {"model.layer": "layer2", "model.image_size": 64}
_REAL: dict[str, Any] = {
    "model.backbone": "timm/resnet50.a1_in1k",
    "model.crop": 0.4,
    "model.augment": True,
}


def reproduce_cnn(
    data: Path | None,
    runner: Runner,
    seed: int = 1,
    overrides: Mapping[str, Any] | None = None,
) -> Reproduction:
    """On the real cells in `data`, or on drawn ones. `overrides` sets keys of the scenario."""
    images = _DRAWN
    if data is not None:
        images = _DRAWN | _REAL | {"tasks.images": str(_graded(data / "cells" / "labels.csv"))}
        images["tasks.difficulty"] = "hardness"
    scenario = load_scenario(
        "study2", {"seed": seed, **_ONE_CROWD, **_PAPER_REPEATS, **images, **(overrides or {})}
    )
    arms: dict[Condition, Scenario] = {
        (arm.scenario.contest.response, arm.settings["gold.prevalence"]): arm.scenario
        for arm in arms_of(scenario)
    }
    studies, model = Studies(arms, runner), scenario.model
    assert model is not None
    made = f"{'drawn' if data is None else 'real'} cells, {model.backbone}, {model.training}"
    card = scorecard(row._replace(check=f"{row.check} ({made})") for row in cnn_checks(studies))
    scores = _scores(studies)
    auc = scores[scores["metric"] == "auc"].groupby("stage")["mean"].mean()
    points = scores.assign(
        panel=scores["gold"].map("{:.0%} gold".format),
        line=scores["variant"],
        x=scores["stage"].map(STAGES),
    )
    part = Part(
        "Networks trained on the labels (C1 to C6)",
        [
            setup(scenario),
            "The paper fine-tuned GoogLeNet on images that are not available, so only orderings "
            "are judged. The people are simulated. Bars are 95% intervals of the mean over "
            f"{scenario.replicates} contests.",
            f"The networks reach a mean AUC of {auc['cnn']:.3f}, and their labels "
            f"{auc['crowd']:.3f}. C4 to C6 need a network that ranks the images better than its "
            "labels do. One that ranks them worse pulls its probabilities toward the base rate, "
            "which adds misses and can even lower a biased crowd's ECE. C5 also turns on how "
            "boldly the simulated people use the slider. The claims were in view when the default "
            "crowd, the drawn cells and the networks were chosen. People find the same cells hard "
            "as the frozen network does, which favours it.",
        ],
        {"cnn-and-labels": metric_lines(points, ERRORS, "", colours_for(list(VARIANTS)))},
    )
    findings = [f"Trained networks ({made}): {verdict_sentence(card)}"]
    return Reproduction(card, Report(part.title, findings, [part]), {"cnn-scores": scores})


def _graded(listing: Path) -> Path:
    """A copy of the list, with how hard each cell is to the best frozen network for them.

    The default backbone errs on other cells, so its mistakes would be noise to every network here.
    """
    require_extra()
    images = read_images(listing)
    truth, groups = images.truth([], "0 and 1"), image_groups(images)
    model = Model(**{key.removeprefix("model."): value for key, value in (_DRAWN | _REAL).items()})
    features = features_of(list(map(Photo, images.files)), model, progress_lines("Features"))
    graded = pd.DataFrame({"file": [file.resolve() for file in images.files], "truth": truth})
    graded["group"], graded["hardness"] = groups, held_out_hardness(features, truth, groups)
    copy = cache_root() / digest(graded) / listing.parent.name / listing.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    with replacing(copy) as scratch:
        graded.to_csv(scratch, index=False)
    return copy


def cnn_checks(studies: Studies) -> Iterator[Check]:
    def ordered(claim: str, metric: str, *sides: tuple[str, float, str]) -> Check:
        """Each side is a variant, a gold prevalence and a stage; the first should be the higher."""
        higher, lower = (
            f"{name} {STAGES[stage].lower()} at {gold:.0%} gold" for name, gold, stage in sides
        )
        check = f"{'Miss rate' if metric == MISS else 'ECE'}: {higher} minus {lower}"
        return exceeds(claim, "guided", check, *(studies.field(*side, metric) for side in sides))

    rare, balanced = GOLD
    for variant in VARIANTS:
        yield ordered("C1", MISS, (variant, rare, "cnn"), (variant, balanced, "cnn"))
    yield ordered("C2", MISS, (BC, rare, "cnn"), (EB, rare, "cnn"))
    for variant in (BC, EB, REB):
        yield ordered("C3", MISS, (variant, rare, "cnn"), (REB_CR, rare, "cnn"))
    for variant in VARIANTS:
        stages = ("cnn", "crowd") if variant == REB else ("crowd", "cnn")
        yield ordered("C4", MISS, *((variant, rare, stage) for stage in stages))
    pairs = [(BC, REB_CR), (EB, REB_CR), (REB, REB_CR), (REB, BC), (REB, EB)]
    for gold, pair in product(GOLD, pairs):
        yield ordered("C5", "ece", *((variant, gold, "cnn") for variant in pair))
    for gold, variant in product(GOLD, VARIANTS):
        yield ordered("C6", "ece", (variant, gold, "cnn"), (variant, gold, "crowd"))


def _scores(studies: Studies) -> pd.DataFrame:
    measures = product(VARIANTS, GOLD, STAGES, (*ERRORS, "auc"))
    return pd.DataFrame(
        [(*measure, *mean_interval(studies.field(*measure))) for measure in measures],
        columns=["variant", "gold", "stage", "metric", "mean", "low", "high"],
    )
