"""Prevalence and miss rate on real logs thinned to rare streams, beside two quantifiers."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from real_logs import DEVELOPMENT, HELD_OUT, thinned, two_class_logs

import labelsim

PREVALENCES = (0.01, 0.03, 0.1)
GOLD = ((50, 100), (30, 30), (0, 0))
DRAWS_PER_LOG = 20
SHOWN_PREVALENCE = 0.03
OURS = "pooled"

Interval = tuple[float, float, float]


def adjusted_count(gold: pd.DataFrame, stream: pd.DataFrame) -> Interval:
    """The majority's count, corrected by its errors on gold, with uniform priors throughout."""
    random, grid = np.random.default_rng(0), np.linspace(0.0005, 0.9995, 1000)
    flagged = (gold["yes"] > 0.5).groupby(gold["truth"]).agg(["sum", "size"])
    false_alarm, hit = (
        random.beta(1 + yes, 1 + size - yes, (1000, 1)) for yes, size in flagged.to_numpy()
    )
    chance, count = false_alarm + grid * (hit - false_alarm), (stream["yes"] > 0.5).sum()
    fit = count * np.log(chance) + (len(stream) - count) * np.log1p(-chance)
    posterior = np.exp(fit - fit.max()).sum(axis=0)
    posterior /= posterior.sum()
    return posterior @ grid, *grid[posterior.cumsum().searchsorted([0.025, 0.975])]


def quapy_emq(gold: pd.DataFrame, stream: pd.DataFrame) -> Interval:
    """Saerens et al.'s quantifier on the share of yes, with QuaPy's bootstrap interval."""
    from quapy.method.aggregative import EMQ
    from quapy.method.confidence import AggregativeBootstrap
    from sklearn.linear_model import LogisticRegression

    quantifier = EMQ(LogisticRegression(C=100))
    resampled = AggregativeBootstrap(quantifier, n_test_samples=100, random_state=0)
    resampled.fit(gold[["yes"]].to_numpy(), gold["truth"].to_numpy(int))
    estimate, region = resampled.predict_conf(stream[["yes"]].to_numpy())
    return estimate[1], region.I_low[1], region.I_high[1]


def one_stream(log: pd.DataFrame, rivals: bool) -> list[dict[str, object]]:
    tasks = log.groupby("task").agg(
        yes=("label", "mean"), truth=("truth", "first"), gold=("gold", "first")
    )
    gold, stream = tasks[tasks["gold"]], tasks[~tasks["gold"]]
    # A bare truth column, so that the model must also see that this is gold.
    result = labelsim.analyse(
        log.assign(truth=log["truth"].where(log["gold"])).drop(columns="gold")
    )
    real = stream["truth"].mean()

    def row(method: str, estimate: float, low: float, high: float) -> dict[str, object]:
        held = low - 1e-7 <= real <= high + 1e-7
        return {"method": method, "error": abs(estimate - real), "width": high - low, "held": held}

    missed = np.mean(result.probability[(tasks["truth"] == 1) & ~tasks["gold"]] <= 0.5)
    _, low, high = result.estimates.loc["miss_rate"]
    ours = row(OURS, *result.estimates.loc["prevalence"])
    rows = [ours | {"miss rate held": low - 1e-7 <= missed <= high + 1e-7}]
    if rivals and len(gold):
        rows.append(row("Bayesian adjusted count", *adjusted_count(gold, stream)))
        rows.append(row("QuaPy EMQ", *quapy_emq(gold, stream)))
    elif rivals:
        rows.append({"method": "majority count", "error": abs((stream["yes"] > 0.5).mean() - real)})
    return rows


def on_real_logs(data: Path, names: tuple[str, ...], seed: int, rivals: bool) -> None:
    random, rows = np.random.default_rng(seed), []
    problems = list(two_class_logs(data, names))
    for name, _, log in problems:
        classes = sum(name == other for other, *_ in problems)
        for gold in GOLD:
            for prevalence in PREVALENCES:
                case = {"gold": "{} + {}".format(*gold), "prevalence": prevalence, "log": name}
                for _ in range(DRAWS_PER_LOG // classes):
                    stream = thinned(log, prevalence, gold, random)
                    rows += (case | row for row in one_stream(stream, rivals))
    table = pd.DataFrame(rows).astype({"held": float, "miss rate held": float})
    by_log = table.groupby(["gold", "method", "prevalence", "log"], sort=False).mean()
    holding = by_log.groupby(["gold", "method"], sort=False)[["held", "miss rate held"]].mean()
    shown = by_log.xs(SHOWN_PREVALENCE, level="prevalence")
    sizes = shown.groupby(["gold", "method"], sort=False)[["error", "width"]].mean()
    print(f"\n{'Held out' if names == HELD_OUT else 'Development'}: {', '.join(names)}")
    print("The share of intervals that hold, then the prevalence's error and width at 3%")
    print(holding.join(sizes).round(3).to_string())
    print(f"{OURS}'s error at 3%, by log")
    print(shown.xs(OURS, level="method")["error"].unstack().round(3).to_string())
    by_prevalence = by_log.xs(OURS, level="method").groupby(["gold", "prevalence"], sort=False)
    print(f"{OURS}'s intervals that hold, by prevalence")
    print(by_prevalence[["held", "miss rate held"]].mean().unstack().round(2), flush=True)


def worst_contests(contests: int) -> None:
    """A contest collapses if it misses far more than its own ranking would have to."""
    rare = {"sweep": {}, "tasks.prevalence": 0.02, "costs.miss": 50, "contest.routing": "fixed"}
    crowds = {
        "three yes/no votes": {"labels.votes": 3, "contest.response": "binary"},
        "one yes/no vote": {"labels.votes": 1, "contest.response": "binary"},
        "five sliders": {"labels.votes": 5, "contest.response": "probability"},
        "adaptive": {"contest.routing": "adaptive", "contest.response": "binary"},
    }
    print(f"\nMiss rate in {contests} simulated contests of 3,000 tasks at 2%, a miss costing 50")
    for name, settings in crowds.items():
        sizes = {"tasks.count": 3000, "gold.count": 100, "gold.prevalence": 0.3, "gold.share": 0.1}
        scenario = labelsim.load_scenario("feedback-prevalence", rare | sizes | settings)
        misses = []
        for contest in range(contests):
            result = labelsim.analyse(labelsim.simulate(scenario, contest), miss_cost=50)
            positive = result.production & (result.log.truth == 1)
            misses.append(np.mean(result.probability[positive] <= result.threshold))
        middle, high, worst = np.quantile(misses, [0.5, 0.99, 1])
        print(
            f"{name}: median {middle:.2f}, 99th percentile {high:.2f}, worst {worst:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/ and classes/")
    parser.add_argument("--seed", type=int, default=0, help="of the gold and the thinning")
    parser.add_argument("--only", choices=["development", "held-out", "contests"])
    parser.add_argument("--contests", type=int, default=1000)
    parser.add_argument("--no-rivals", action="store_true")
    arguments = parser.parse_args()
    for part, logs in (("development", DEVELOPMENT), ("held-out", HELD_OUT)):
        if arguments.data is not None and arguments.only in (None, part):
            on_real_logs(arguments.data, logs, arguments.seed, not arguments.no_rivals)
    if arguments.only in (None, "contests"):
        worst_contests(arguments.contests)
