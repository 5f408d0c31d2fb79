"""The report of a run: what was compared, what won, and the figures behind it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from labelsim.engine.results import RunTables
from labelsim.logs.cells import counted
from labelsim.report import names
from labelsim.report.figures.lines import calibration_lines, colours_for, metric_lines
from labelsim.report.page import Part, Report, settings_part
from labelsim.report.run.caveats import contest_notes
from labelsim.report.run.learner_parts import active_parts
from labelsim.report.run.network_parts import cnn_parts
from labelsim.report.run.ranking import arm_name, choices_table, ranking, telling_settings
from labelsim.report.run.schedules import schedule_parts
from labelsim.report.run.suggestions import suggestion_parts
from labelsim.report.run.sweeps import (
    ERRORS,
    MOST_ROWS,
    against_sweep,
    method_colours,
    method_lines,
    sweep_figure,
)
from labelsim.report.run.why import why

MOST_LINES = 8
_NO_DRIFT = ("contest.response", "labels.", "costs.", "model.")


def run_report(results: RunTables, findings: list[str], caveats: list[str]) -> Report:
    parts = cnn_parts(results) if any(arm.scenario.model for arm in results.arms) else []
    parts += [*active_parts(results), _comparison(results)]
    parts += [*schedule_parts(results), *suggestion_parts(results)]
    if not ranking(results).empty:
        parts += _LabelParts(results)
    if notes := contest_notes(results):
        parts.append(Part("What happened along the way", notes))
    parts.append(settings_part("Every setting", results.scenario))
    title = results.scenario.name or "A simulated contest"
    return Report(title, findings, parts, caveats, why(results))


def _comparison(results: RunTables) -> Part:
    scenario, costs = results.scenario, results.scenario.costs
    paired = "" if "seed" in results.settings else " by the same simulated people"
    design = f"Each option was played {counted(scenario.replicates, 'time')}{paired}."
    wages = " or ".join(f"{price:g}" for price in sorted({*map(scenario.price, scenario.crowd)}))
    prices = f"{wages} an answer, {costs.miss:g} a miss and {costs.false_alarm:g} a false alarm"
    if costs.hour:
        prices = f"{costs.hour:g} an hour, {prices}"
    if scenario.review is not None:
        prices = f"{scenario.review.price:g} a review, {prices}"
    if any(key.startswith("costs") or key.endswith(".price") for key in results.settings):
        prices = "each option's own prices"
    reviewed = any(arm.scenario.review is not None for arm in results.arms)
    spend = "answers, prizes, gold and reviews" if reviewed else "answers, prizes and gold"
    reading = (
        "Brackets give the range of nine contests in ten, which is what one real contest risks. "
        f"Spend is {spend}, and total cost adds the errors, at {prices}. Cheapest first."
    )
    methods = names.explained(ranking(results).index.unique("method"))
    table = choices_table(results, ranking(results)[:MOST_ROWS])
    return Part("Every option", [f"{design} {reading}", " ".join(methods)], table=table)


class _LabelParts:
    """The sections on people's answers and the crowd's labels."""

    def __init__(self, results: RunTables) -> None:
        self.results = results
        self.curves = {
            name: curve[curve["block"] == ""] for name, curve in results.curves_by_arm.items()
        }
        self.colours = method_colours(results)
        by_cost = ranking(results).index.get_level_values("arm")
        self.best = by_cost[0]
        self.shown = {
            arm: f"{role}: {arm_name(results, arm)}" if len(results.arms) > 1 else ""
            for arm, role in {by_cost[-1]: "Costliest", self.best: "Cheapest"}.items()
        }

    def __iter__(self) -> Iterator[Part]:
        yield self._errors("crowd", "Errors in the labels", "Once the answers are combined.")
        if self.results.scenario.active is not None:
            return  # each learner chose other tasks, so little else can be compared
        spend = ranking(self.results)["spend"]
        if spend.max() > 1.05 * spend.min():
            yield self._spend()
        yield self._errors("individual", "Errors of one person", "Averaged over people.")
        if "blocks" in self.curves:
            yield self._blocks()
        yield self._calibration()
        if "sizes" in self.curves and self.curves["sizes"]["at"].nunique() > 1:
            yield self._sizes()
        if "refits" in self.curves:
            yield self._refits()
        if "drift" in self.curves:
            yield self._drift()
        yield self._leaderboard()

    def _points(self, curve: pd.DataFrame) -> pd.DataFrame:
        curve = curve[curve["arm"].isin(self.shown)]
        return curve.assign(
            panel=curve["arm"].map(self.shown), line=method_lines(curve), x=curve["at"]
        )

    def _errors(self, stage: str, title: str, what: str) -> Part:
        points = against_sweep(self.results, stage)
        text = f"{what} Bands and bars hold nine contests in ten; lower is better."
        figure = sweep_figure(self.results, points, ERRORS, self.colours)
        return Part(title, [text], {f"{stage}-errors": figure})

    def _spend(self) -> Part:
        points, metrics = (
            against_sweep(self.results, "crowd"),
            ("judgments_per_task", "spend", "cost"),
        )
        figure = sweep_figure(self.results, points, metrics, self.colours)
        return Part(
            "What the labels cost",
            ["Total cost is spend plus the price of errors."],
            {"cost": figure},
        )

    def _blocks(self) -> Part:
        points = self._points(self.results.curves_by_arm["blocks"])
        points = points.assign(x=points["block"], line=points["stage"] + ": " + points["line"])
        figure = metric_lines(
            points, ERRORS[:2], "Block", colours_for(points["line"].unique().tolist())
        )
        text = "Each kind of block by itself, with the 95% interval of the mean."
        return Part("Blocks", [text], {"blocks": figure})

    def _calibration(self) -> Part:
        points = self._points(self.curves["calibration"])
        figures = {}
        for stage, rows in points.groupby("stage"):
            if stage in ("crowd", "individual"):
                wide = rows.pivot(index=["panel", "line", "at"], columns="metric", values="mean")
                figures[f"{stage}-calibration"] = calibration_lines(
                    wide.reset_index(), self.colours
                )
        text = (
            "First the crowd's labels, then single answers. On the dotted line a probability can "
            "be taken at its word; above it positives are more common than the labels say."
        )
        return Part("Whether the probabilities can be trusted", [text], figures)

    def _sizes(self) -> Part:
        figure = metric_lines(
            self._points(self.curves["sizes"]), ERRORS, "Answers per task", self.colours
        )
        text = (
            "Where a line is flat, more answers buy nothing: people share the error. "
            "Bands are 95% intervals of the mean."
        )
        return Part("What more answers buy", [text], {"crowd-size": figure})

    def _refits(self) -> Part:
        points = self._points(self.curves["refits"])
        amounts = points[points["metric"] == "gold_answers"].groupby(["arm", "at"])["mean"].first()
        points["x"] = amounts.reindex(pd.MultiIndex.from_frame(points[["arm", "at"]])).to_numpy()
        figure = metric_lines(
            points.assign(x=points["x"].clip(1)), ERRORS, "Gold answers", self.colours, log_x=True
        )
        text = "Refitted on the gold answered so far. Where a line is flat, more gold adds little."
        return Part("As gold accumulates", [text], {"refits": figure})

    def _drift(self) -> Part:
        drift = self.curves["drift"]
        # Few contests reach the last stretches, and those only through their keenest people.
        drift = drift[drift["n"] >= drift.groupby("arm")["n"].transform("max") / 2]
        # How answers are given and used has no bearing on the criterion.
        lines = {
            arm: names.described(
                {key: value for key, value in own if not key.startswith(_NO_DRIFT)}
            )
            or "everyone"
            for arm in range(len(self.results.arms))
            for own in [telling_settings(self.results, arm).items()]
        }
        first = drift["arm"].drop_duplicates()
        drift = drift[drift["arm"].isin(first[~first.map(lines).duplicated()])]
        distinct = drift.groupby("arm")["mean"].mean().sort_values().index
        spaced = (
            np.linspace(0, len(distinct) - 1, min(len(distinct), MOST_LINES)).round().astype(int)
        )
        arms = sorted(distinct[spaced])
        drift = drift[drift["arm"].isin(arms)]
        points = drift.assign(panel="", line=drift["arm"].map(lines), x=drift["at"])
        colours = colours_for([lines[arm] for arm in arms])
        figure = metric_lines(points, ["criterion"], "A person's trial", colours, log_x=True)
        text = "How reluctant people are to say yes, measured from their answers as they play."
        return Part("How people drift", [text], {"drift": figure})

    def _leaderboard(self) -> Part:
        board = self.results.leaderboard(self.best)
        text = f"The top of {len(board)} simulated players in the cheapest option's first contest."
        table = board.head(10).drop(columns="removed").astype({"rank": float})
        return Part(
            "Leaderboard", [text], table=table.rename(columns={"gold_trials": "gold trials"})
        )
