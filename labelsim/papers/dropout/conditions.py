"""Telling where drop-out works: its gain on synthetic tables, and a rule for real ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from labelsim.analysis.active.comparisons import paired_test
from labelsim.papers.dropout.assumptions import (
    KNOWN_ROWS,
    LEAST_GAIN,
    POLICIES,
    ROWS,
    TABLES_EACH,
    WORLDS,
    rehearsed_gain,
)
from labelsim.papers.dropout.experiment import HEURISTICS
from labelsim.report.figures.learning import POINTS, gain_dots
from labelsim.report.figures.lines import colours_for
from labelsim.report.page import Part
from labelsim.scenarios.schema import Tasks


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
    """The rule's advice for each table and heuristic, beside what drop-out added there."""
    rule = (points["dropout"] - points["none"]).rename("whole_table").reset_index()
    pairs = zip(rule["table"], rule["heuristic"], strict=True)
    rule.insert(2, "known_rows", [rehearsed_gain(tables[name], who, seed) for name, who in pairs])
    return rule.assign(worth_trying=rule["known_rows"] > LEAST_GAIN)


def gain_in_words(test: Any) -> str:
    interval = "" if pd.isna(test["low"]) else " ({low:+.1f} to {high:+.1f})".format(**test)
    return f"{test['gain']:+.1f}{interval}"


def worlds_finding(worlds: pd.DataFrame, rule: pd.DataFrame) -> str:
    met = worlds[worlds["world"] == next(iter(WORLDS))].set_index(["heuristic", "policy"])
    one_cue, tree = (gain_in_words(met.loc[name, "dropout"]) for name in HEURISTICS)
    by_chance = gain_in_words(met.loc[HEURISTICS[0], "random"])
    advised = rule.loc[rule["worth_trying"], "whole_table"]
    return (
        f"On synthetic tables that meet its assumptions, drop-out adds {tree} with the tree, and "
        f"{one_cue} with take-the-best, where hiding at random adds {by_chance}. A rehearsal on "
        f"known rows says to try it for {len(advised)} of {len(rule)} pairs of table and "
        f"heuristic, and it gains for {(advised > 0).sum()} of those."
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
        f"Rehearse on {KNOWN_ROWS} rows whose class you know, with labelsim.learning_curves. Try "
        f"drop-out only if it adds more than {LEAST_GAIN:g} point of mean accuracy there. That "
        "screens out most losses, but promises no gain. The table gives the points that it added "
        "on such rows, and on the whole table."
    )
    return [
        Part("Where it works", [synthetic], {"assumptions": figure}),
        Part(
            "Whether to try it",
            [advice],
            table=rule.rename(columns=lambda name: name.replace("_", " ")),
        ),
    ]
