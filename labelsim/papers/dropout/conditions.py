"""Telling where drop-out works: its gain on synthetic tables, and a rule for real ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from labelsim.analysis.active.comparisons import paired_test
from labelsim.engine.tasks.tables import table_tasks
from labelsim.papers.dropout.assumptions import (
    LEAST_PREVALENCE,
    MOST_ACCURACY,
    MOST_TIES,
    POLICIES,
    ROWS,
    TABLES_EACH,
    WORLDS,
    prospects,
)
from labelsim.papers.dropout.experiment import HEURISTICS
from labelsim.report.figures.learning import POINTS, gain_dots
from labelsim.report.figures.lines import colours_for
from labelsim.report.page import Part
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario, Tasks


def world_table(played: Sequence[Iterator[Any]]) -> pd.DataFrame:
    """What each policy adds, by kind of synthetic table and heuristic."""
    points = pd.DataFrame(row for tables in played for rows in tables for row in rows)
    return pd.DataFrame(
        {"world": world, "heuristic": heuristic, "policy": policy}
        | paired_test(rows[policy], rows["none"])._asdict()
        for ((world, heuristic), rows), policy in product(
            points.groupby(["world", "heuristic"], sort=False), POLICIES[1:]
        )
    )


def rule_table(tables: Mapping[str, Tasks], points: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The rule's advice on each table, beside what drop-out added there with each heuristic."""
    gains, rows = points["dropout"] - points["none"], []
    for name, tasks in tables.items():
        own = prospects(table_tasks(Scenario(tasks=tasks), Draws(seed)))
        advice = {"table": name, **own._asdict(), "worth_trying": own.worth_trying}
        rows.append(advice | gains[name].to_dict())
    return pd.DataFrame(rows)


def gain_in_words(test: Any) -> str:
    interval = "" if pd.isna(test["low"]) else " ({low:+.1f} to {high:+.1f})".format(**test)
    return f"{test['gain']:+.1f}{interval}"


def worlds_finding(worlds: pd.DataFrame, rule: pd.DataFrame) -> str:
    met = worlds[worlds["world"] == next(iter(WORLDS))].set_index(["heuristic", "policy"])
    one_cue, tree = (gain_in_words(met.loc[name, "dropout"]) for name in HEURISTICS)
    by_chance = gain_in_words(met.loc[HEURISTICS[0], "random"])
    promising = ", ".join(rule.loc[rule["worth_trying"], "table"]) or "none of these tables"
    return (
        f"On synthetic tables that meet its assumptions, drop-out adds {tree} with the tree, and "
        f"{one_cue} with take-the-best, where hiding at random adds {by_chance}. For people who "
        f"read one attribute, a rough rule says to try it on {promising}."
    )


def conditions_parts(worlds: pd.DataFrame, rule: pd.DataFrame) -> list[Part]:
    gains = worlds.assign(name=worlds["world"], line=worlds["policy"] + ", " + worlds["heuristic"])
    figure = gain_dots(gains, POINTS, colours_for(gains["line"].unique().tolist()))
    synthetic = (
        "The paper assumes that a plane through the medians parts the classes, and may face any "
        "way. The first two rows meet that, with independent normal attributes, and each other row "
        f"changes one thing. Whiskers are 95% intervals over {TABLES_EACH} tables of {ROWS} rows, "
        "with entropy sampling and the default reading."
    )
    advice = (
        "Try drop-out if people read one attribute at a time, the best one's median split is right "
        f"on less than {MOST_ACCURACY:.0%} of rows, less than {MOST_TIES:.0%} of rows lie exactly "
        f"at that median, and the rarer class is at least {LEAST_PREVALENCE:.0%}. The last two "
        "columns are the points that it added."
    )
    return [
        Part("Where it works", [synthetic], {"assumptions": figure}),
        Part(
            "Whether to try it",
            [advice],
            table=rule.rename(columns=lambda name: name.replace("_", " ")),
        ),
    ]
