"""The drop-out paper's claims, judged by their direction and significance."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from labelsim.analysis.active.comparisons import effectiveness, paired_test
from labelsim.analysis.intervals import mean_interval, rate_interval
from labelsim.papers.dropout.experiment import HEURISTICS, STRATEGIES, DropoutRuns, Treatment
from labelsim.papers.scorecard import Check

CLAIMS = {
    "D1": "Drop-out helps a learner that asks about uncertain tasks",
    "D2": "It helps one that also prefers typical tasks",
    "D3": "It helps on most tables",
    "D4": "It adds more for the first kind of learner",
    "D5": "It adds more where people follow a tree of cues",
    "D6": "It lifts most of the example's learning curve",
}
SIGNIFICANCE = 0.05
CURVE_TABLE = "car"


def area_checks(aulc: pd.DataFrame) -> Iterator[Check]:
    """D1 to D5, from the mean AULC of each table and heuristic."""
    for claim, strategy, published in (
        ("D1", "entropy", "+4.43, p = 0.0077"),
        ("D2", "density", "+3.26, p = 0.015"),
    ):
        gain, low, high, t, p = paired_test(aulc[strategy, "dropout"], aulc[strategy, "none"])
        what = f"AULC that drop-out adds with {strategy}; t({len(aulc) - 1}) = {t:.2f}, p = {p:.2g}"
        yield _check(claim, published, (gain, low, high), p < SIGNIFICANCE, what)
    for strategy in STRATEGIES:
        helped = int((aulc[strategy, "dropout"] > aulc[strategy, "none"]).sum())
        p = bdtrc(helped - 1, len(aulc), 0.5)
        share = (helped / len(aulc), *map(float, rate_interval(helped, len(aulc))))
        what = (
            f"Share of pairs helped with {strategy}: {helped} of {len(aulc)}; sign test p = {p:.2g}"
        )
        yield _check("D3", "0.75", share, p < SIGNIFICANCE, what)
    by_strategy = [
        _effectiveness("D4", published, f"with {strategy}", aulc, [strategy])
        for strategy, published in (("density", "1.13"), ("entropy", "about 2.05"))
    ]
    by_heuristic = [
        _effectiveness(
            "D5", published, f"with {name}", aulc.xs(name, level="heuristic"), STRATEGIES
        )
        for name, published in zip(HEURISTICS, ("0.78", "about 6"), strict=True)
    ]
    for (less, more), what in (
        (by_strategy, "entropy less that with density"),
        (by_heuristic, "the tree less that with take-the-best"),
    ):
        holds = less.verdict == more.verdict == "holds" and more.ours > less.ours
        difference = (more.ours - less.ours, np.nan, np.nan)
        yield from (less, more)
        yield _check(less.claim, "above 0", difference, holds, f"Rise with {what}, if both hold")


def curve_table(experiment: DropoutRuns) -> str:
    """The paper's example, or the table that stands in for it."""
    names = experiment.scores["table"].unique().tolist()
    return CURVE_TABLE if CURVE_TABLE in names else names[0]


def curve_checks(experiment: DropoutRuns) -> Iterator[Check]:
    table = curve_table(experiment)
    where = table if table == CURVE_TABLE else f"{table} (in place of {CURVE_TABLE})"
    for heuristic, strategy in product(HEURISTICS, STRATEGIES):
        hiding, plain = (
            experiment.curves[table, heuristic, Treatment(strategy, hide)]
            for hide in ("dropout", "none")
        )
        share = mean_interval((hiding > plain).mean(axis=1))
        what = (
            f"Share of queries at which drop-out lifts the curve: {where}, {heuristic}, {strategy}"
        )
        yield _check("D6", "above 0.5", share, share[1] > 0.5, what)


def _effectiveness(
    claim: str, published: str, where: str, aulc: pd.DataFrame, strategies: Sequence[str]
) -> Check:
    """Holds if drop-out's gain is significant, and the strategy beats random queries."""
    hiding, plain = (
        aulc[[(strategy, hide) for strategy in strategies]].mean(axis=1)
        for hide in ("dropout", "none")
    )
    random, test = aulc["random", "none"].mean(), paired_test(hiding, plain)
    lead = plain.mean() - random
    what = (
        f"Rise in effectiveness {where}: drop-out adds {test.gain:+.2f} (p = {test.p:.2g}) to a "
        f"lead over random queries of {lead:+.2f}"
    )
    ratio = (effectiveness(hiding.mean(), plain.mean(), random), np.nan, np.nan)
    return _check(claim, published, ratio, lead > 0 and test.p < SIGNIFICANCE, what)


def _check(claim: str, published: str, ours: Sequence[float], holds: bool, what: str) -> Check:
    value, low, high = ours
    return Check(
        claim, published, value, low, high, "predicted", "holds" if holds else "misses", what
    )
