"""Reproducing the drop-out paper: its scorecard, its figures, and the controls that it lacks."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from labelsim.analysis.active.comparisons import paired_test
from labelsim.analysis.intervals import half_width
from labelsim.engine.runner import Runner
from labelsim.papers.dropout.assumptions import TABLES_EACH, world_orders
from labelsim.papers.dropout.claims import area_checks, curve_checks, curve_table
from labelsim.papers.dropout.conditions import (
    conditions_parts,
    gain_in_words,
    rule_table,
    world_table,
    worlds_finding,
)
from labelsim.papers.dropout.experiment import (
    HEURISTICS,
    RUNS,
    STRATEGIES,
    DropoutRuns,
    run_experiment,
    study_tables,
)
from labelsim.papers.dropout.readings import reading_orders
from labelsim.papers.dropout.specifications import (
    judge_readings,
    readings_finding,
    readings_part,
    shares_by_choice,
)
from labelsim.papers.result import Reproduction
from labelsim.papers.scorecard import scorecard, verdict_sentence
from labelsim.report.figures.learning import POINTS, gain_dots, learning_lines, mislabelling_surface
from labelsim.report.figures.lines import colours_for
from labelsim.report.page import Part, Report
from labelsim.scenarios.active import Active, Display

POLICIES = ("none", "dropout", "random", "auto")
GUESS = "auto's guess alone"
COMPARED = (
    *(("dropout", "none"), ("random", "none"), ("dropout", "random")),
    *(("auto", "none"), (GUESS, "none"), ("auto", "dropout")),
)
CURVE_POINTS = 80


def reproduce_dropout(data: Path | None, runner: Runner, seed: int = 1) -> Reproduction:
    tasks = study_tables(data)
    readings, worlds = reading_orders(tasks, seed), world_orders(seed)
    runner.expected = len(readings) * (1 + RUNS) + len(worlds) * TABLES_EACH
    experiment = run_experiment(tasks, seed, runner)
    example = curve_table(experiment)
    card = scorecard([*area_checks(experiment.pairs("aulc")), *curve_checks(experiment)])
    verdicts = judge_readings(list(tasks), example, runner.play(readings))
    tables = {
        "tables": _per_table(experiment),
        "curves": _curves(experiment),
        "controls": pd.DataFrame(_controls(experiment)),
        "readings": verdicts,
        "choices": shares_by_choice(verdicts),
        "assumptions": world_table(runner.play(worlds)),
        "rule": rule_table(tasks, experiment.points(), seed),
    }
    parts = [
        _scorecard_part(card),
        readings_part(verdicts, tables["choices"]),
        *conditions_parts(tables["assumptions"], tables["rule"]),
        _curves_part(tables["curves"], example),
        _tables_part(experiment),
        _controls_part(tables["controls"]),
        _surface_part(),
    ]
    findings = [
        f"Under the default reading of the paper, {verdict_sentence(card)}",
        readings_finding(verdicts),
        worlds_finding(tables["assumptions"], tables["rule"]),
        *_control_findings(tables["controls"]),
    ]
    caveats = [
        "The paper leaves much open, and names only three of its ten tables. This verdict is for "
        "one reading of it, fixed before any result was seen, on "
        + ("the tables that you gave." if data else "the bundled tables; --data names others.")
    ]
    title = "A drop-out mechanism for active learning, simulated"
    return Reproduction(card, Report(title, findings, parts, caveats), tables)


def _per_table(experiment: DropoutRuns) -> pd.DataFrame:
    scores = experiment.scores.drop(columns="run")
    grouped = scores.groupby(["table", "heuristic", "strategy", "hide"], sort=False)
    table, half = grouped.mean(), half_width(grouped["aulc"].std(), RUNS)
    table.insert(1, "aulc_low", table["aulc"] - half)
    table.insert(2, "aulc_high", table["aulc"] + half)
    return table.reset_index()


def _curves(experiment: DropoutRuns) -> pd.DataFrame:
    pieces, first = [], Active().first
    for (table, heuristic, arm), runs in experiment.curves.items():
        labels = np.unique(np.geomspace(first + 1, first + runs.shape[1], CURVE_POINTS).round())
        accuracy = runs[:, labels.astype(int) - first - 1]
        mean, half = accuracy.mean(axis=0), half_width(accuracy.std(axis=0, ddof=1), len(runs))
        names = {"table": table, "heuristic": heuristic, "strategy": arm.strategy, "hide": arm.hide}
        values = {
            "labels": labels.astype(int),
            "mean": mean,
            "low": mean - half,
            "high": mean + half,
        }
        pieces.append(pd.DataFrame(names | values))
    return pd.concat(pieces, ignore_index=True)


def _controls(experiment: DropoutRuns) -> Iterator[dict[str, object]]:
    """A table's two heuristics are averaged first, since they share its luck."""
    points = experiment.points()
    points[GUESS] = experiment.points("guess_accuracy")["auto"]
    by_table = points.groupby("table").mean()
    for policy, against in COMPARED:
        test = paired_test(by_table[policy], by_table[against])
        yield {"policy": policy, "against": against, **test._asdict()}


def _control_findings(controls: pd.DataFrame) -> Iterator[str]:
    tests = controls[controls["against"] == "none"].set_index("policy")
    yield (
        "In points of mean accuracy, with 95% intervals over tables, drop-out adds "
        f"{gain_in_words(tests.loc['dropout'])}, and hiding two attributes at random "
        f"{gain_in_words(tests.loc['random'])}."
    )
    yield (
        f"labelsim's own policy, auto, adds {gain_in_words(tests.loc['auto'])}, and its guess "
        f"alone {gain_in_words(tests.loc[GUESS])}. It was developed on the bundled tables and the "
        "ten UCI tables, among others."
    )


def _scorecard_part(card: pd.DataFrame) -> Part:
    text = (
        f"Each arm is the mean of {RUNS} runs. The paper names three of its ten tables, so a claim "
        "holds when its direction does, with a one-sided p below 0.05. Nothing was fitted, and the "
        "default reading of the paper was fixed before any result was seen. A rise in "
        "effectiveness is blank where the strategy does not beat random queries."
    )
    return Part("Scorecard", [text], table=card.drop(columns="role"))


def _curves_part(curves: pd.DataFrame, example: str) -> Part:
    curves = curves[curves["hide"].isin(POLICIES)]
    names = "hide: " + curves["hide"]
    curves = curves.assign(line=names.mask(curves["strategy"] == "random", "random queries"))
    curves = curves.assign(x=curves["labels"])
    colours = colours_for([*(f"hide: {policy}" for policy in POLICIES), "random queries"])
    own = curves[curves["table"] == example]
    panels = [
        own[(own["heuristic"] == heuristic) & own["strategy"].isin([strategy, "random"])].assign(
            panel=f"{example}: {heuristic}, {strategy}"
        )
        for heuristic, strategy in product(HEURISTICS, STRATEGIES)
    ]
    figures = {"example-curves": learning_lines(pd.concat(panels), "Accuracy", colours, 2)}
    for heuristic in HEURISTICS:
        rows = curves[(curves["heuristic"] == heuristic) & (curves["strategy"] != "density")]
        figures[f"curves-{heuristic}"] = learning_lines(
            rows.assign(panel=rows["table"].str.replace("_", " ")),
            f"Accuracy, {heuristic}",
            colours,
            4,
            share_y=False,
        )
    text = (
        f"First {example}, for each heuristic and strategy; then every table, with entropy. "
        "Bands are 95% intervals over runs."
    )
    return Part("Learning curves", [text], figures)


def _tables_part(experiment: DropoutRuns) -> Part:
    aulc, points = experiment.pairs("aulc"), experiment.points()
    table = pd.DataFrame({"random queries": aulc["random", "none"]})
    for strategy in STRATEGIES:
        table[strategy] = aulc[strategy, "none"]
        table[f"{strategy} with drop-out"] = aulc[strategy, "dropout"]
    table = table.map("{:.1f}".format)
    for policy in POLICIES[1:]:
        table[f"{policy} adds"] = (points[policy] - points["none"]).map("{:+.1f}".format)
    text = (
        "The area under each learning curve, and then the points of mean accuracy that each "
        "display policy adds, averaged over both strategies."
    )
    return Part("Table by table", [text], table=table.reset_index())


def _controls_part(controls: pd.DataFrame) -> Part:
    line = "mean over tables"
    gains = controls.assign(name=controls["policy"] + " against " + controls["against"], line=line)
    text = (
        "Hiding anything makes an annotator's mistakes less systematic, so a rule has to beat "
        "hiding two attributes at random. The guess alone is what auto infers from the order of "
        "cues, scored with no classifier. Whiskers are 95% intervals over tables."
    )
    figure = gain_dots(gains, POINTS, colours_for([line]))
    return Part("Controls", [text], {"controls": figure}, controls)


def _surface_part() -> Part:
    threshold = Display().threshold
    text = (
        "The paper's chance of a wrong label, for two attributes a and b from their medians. "
        f"Beyond the dashed lines, at {threshold}, the nearer attribute is a candidate for hiding."
    )
    return Part("The drop-out rule", [text], {"surface": mislabelling_surface(threshold)})
