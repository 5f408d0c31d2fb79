"""A report's sections on learners: their curves, scores and paired tests."""

import numpy as np
import pandas as pd

from labelsim.analysis.active.comparisons import effectiveness
from labelsim.engine.results import RunTables
from labelsim.report.figures.learning import learning_lines
from labelsim.report.figures.lines import colours_for
from labelsim.report.names import capital, described
from labelsim.report.numerals import percent
from labelsim.report.page import Part
from labelsim.report.run.learners import HIDE, STRATEGY, Contrast, Learners
from labelsim.report.run.ranking import telling_settings, with_words
from labelsim.report.run.sweeps import MOST_ROWS, longest_sweep

MOST_PANELS = 6
MOST_LINES = 8

_FIGURES = {
    "accuracy": "Model's accuracy",
    "miss_rate": "Model's miss rate",
    "label_accuracy": "Labels that are right",
    "queried_prevalence": "Queries that are positive",
}


def active_parts(results: RunTables) -> list[Part]:
    learners = Learners(results)
    if not learners.ranked:
        return []
    parts = [_curves(learners), _scores(learners)]
    if contrasts := list(learners.contrasts()):
        parts.append(_paired_tests(learners, contrasts))
    if not (ratios := _effectiveness(learners)).empty:
        text = (
            "What hiding adds to a strategy's area under the curve, as a share of what the "
            "strategy adds to random queries. The ratio is blank where the strategy adds nothing, "
            "and unsteady where it adds little."
        )
        parts.append(Part("What hiding adds", [text], table=ratios))
    return parts


def _curves(learners: Learners) -> Part:
    """The longest sweep makes the lines and the others the panels, the best if there are many."""
    along = longest_sweep(learners.results)

    def named(arm: int, in_line: bool) -> str:
        telling = telling_settings(learners.results, arm)
        settings = {k: v for k, v in telling.items() if (k in along) == in_line}
        return capital(described(settings)) or "Model" * in_line

    lines = pd.Series({arm: named(arm, True) for arm in learners.ranked})
    panels = pd.Series({arm: named(arm, False) for arm in learners.ranked})
    shown = lines.isin(lines.unique()[:MOST_LINES]) & panels.isin(panels.unique()[:MOST_PANELS])
    points = learners.results.curves_by_arm["learning"]
    points = points[points["arm"].isin(shown.index[shown])]
    points = points.assign(
        line=points["arm"].map(lines), panel=points["arm"].map(panels), x=points["at"]
    )
    colours = colours_for(points["line"].unique().tolist())
    figures = {
        f"learning-{metric.replace('_', '-')}": learning_lines(rows, title, colours)
        for metric, title in _FIGURES.items()
        if not (rows := points[points["metric"] == metric]).empty
    }
    text = (
        "The model as labels are bought, and then the queries made so far. Bands are 95% intervals "
        "of the mean."
    )
    return Part("Learning curves", [text], figures)


def _scores(learners: Learners) -> Part:
    arms = learners.ranked[:MOST_ROWS]
    table = pd.DataFrame(
        {"arm": arms, "AULC": [f"{learners.mean(arm, 'aulc'):,.1f}" for arm in arms]}
    )
    for metric, title in {
        "mean_accuracy": "mean accuracy",
        "miss_rate": "misses",
        "false_alarm_rate": "false alarms",
        "label_accuracy": "labels right",
        "queried_prevalence": "queries positive",
    }.items():
        table[title] = [percent(learners.mean(arm, metric)) for arm in arms]
    for metric in ("auc", "ece"):
        table[metric.upper()] = [learners.mean(arm, metric) for arm in arms]
    table["hidden"] = [f"{learners.mean(arm, 'hidden_per_task'):.1f}" for arm in arms]
    text = (
        "AULC is the sum of the model's accuracy after each query, and mean accuracy that sum per "
        "query. Misses, false alarms, AUC and ECE are the final model's; hidden counts "
        "attributes per task."
    )
    if guessing := [arm for arm in arms if "guess_accuracy" in learners.scores[arm]]:
        guesses = {arm: percent(learners.mean(arm, "guess_accuracy")) for arm in guessing}
        table.insert(3, "guess alone", [guesses.get(arm, "") for arm in arms])
        text += " Guess alone is the mean accuracy of what auto infers, with no classifier."
    return Part("The models", [text], table=with_words(learners.results, table))


def _paired_tests(learners: Learners, contrasts: list[Contrast]) -> Part:
    rows = []
    for contrast in contrasts[:MOST_ROWS]:
        gain, low, high, t, p = learners.test([contrast])
        rows.append(
            {
                "arm": contrast.arm,
                "against": contrast.against,
                "gain": f"{gain:+.2f}",
                "95% interval": "" if np.isnan(low) else f"{low:+.2f} to {high:+.2f}",
                "t": "" if np.isnan(t) else f"{t:.1f}",
                "p": "" if np.isnan(p) else f"{p:.2g}",
            }
        )
    text = (
        "Points of mean accuracy over the option that differs in one setting, contest by contest. "
        "The p-values are one-sided, and not corrected for their number."
    )
    return Part(
        "What each setting adds", [text], table=with_words(learners.results, pd.DataFrame(rows))
    )


def _effectiveness(learners: Learners) -> pd.DataFrame:
    rows = []
    for arm in learners.scores:
        plain = learners.like(arm, {HIDE: "none"})
        random = learners.like(arm, {HIDE: "none", STRATEGY: "random"})
        if plain is None or random is None or plain in (arm, random):
            continue
        hiding, without, by_chance = (learners.mean(one, "aulc") for one in (arm, plain, random))
        ratio = effectiveness(hiding, without, by_chance)
        rows.append(
            {
                "arm": arm,
                "hiding adds": f"{hiding - without:+.1f}",
                "strategy adds": f"{without - by_chance:+.1f}",
                "ratio": "" if np.isnan(ratio) else f"{ratio:+.0%}",
            }
        )
    table = pd.DataFrame(rows[:MOST_ROWS])
    return table if table.empty else with_words(learners.results, table)
