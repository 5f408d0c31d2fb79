"""Twins: forecasts of real logs from small pilots, recovery of known settings, and fit time."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds

import labelsim
from labelsim.papers.prevalence.blast import read_group
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.fit.majorities import beta_binomial_majority, real_majority, twin_majority
from labelsim.workflows.fit.twin import fit_twin

PILOT_VOTES, VOTES = 3, 9
TARGET_LOGS = ["rte", "sp_amt", "bluebird", "blast"]
POOLED_LOGS = ["rte", "sp_amt", "product"]
CONTESTS, REPLICATES = 5, 51
KNOWN = {
    "sensitivity": 2.2,
    "sensitivity_spread": 0.7,
    "difficulty": 0.25,
    "difficulty_contrast": 0.2,
    "bias": 0.3,
    "bias_spread": 0.5,
    "misleading": 0.02,
    "feedback_step": 0.09,
    "slider_gain": 1.5,
    "yes_boost": 0.5,
    "slider_gain_spread": 0.5,
}


def real_logs(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in TARGET_LOGS:
        positive = "blast" if name == "blast" else None
        yield name, labelsim.read_log(data / "crowd" / f"{name}.csv", positive=positive)
    yield "blast, novices", read_group(data, "novice")
    told = labelsim.read_log(pd.read_csv(data / "prevalence" / "told.csv").drop(columns="rating"))
    yield "mammograms", told[told.groupby("task")["label"].transform("size") >= VOTES]


def three_votes(log: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return log.sample(frac=1, random_state=random).groupby("task", observed=True).head(PILOT_VOTES)


def with_truths(log: pd.DataFrame, truths: int | None, random: np.random.Generator) -> pd.DataFrame:
    if truths is None:
        return log
    known = log["task"].drop_duplicates()
    known = known.sample(min(truths, len(known) // 2), random_state=random)
    return log.assign(truth=log["truth"].where(log["task"].isin(known)))


def pooled_errors(log: pd.DataFrame) -> float:
    """The miss rate plus the false-alarm rate, without gold, at the threshold that minimises it."""
    log = log[~log["gold"]] if "gold" in log and not log["gold"].all() else log
    truth = log.groupby("task", observed=True)["truth"].first().astype(bool)
    labels = labelsim.aggregate(log[["task", "worker", "label"]]).set_index("task")
    yes = labels["probability"].reindex(truth.index) > truth.mean()
    return float((~yes[truth]).mean() + yes[~truth].mean())


def pooled_forecasts(data: Path, pilots: int, truths: int | None, seed: int) -> None:
    random, rows = np.random.default_rng(seed), {}
    for name in POOLED_LOGS:
        log = labelsim.read_log(data / "crowd" / f"{name}.csv")
        votes, twins = {"labels.votes": round(len(log) / log["task"].nunique())}, []
        for _ in range(pilots):
            twin = labelsim.fit(with_truths(three_votes(log, random), truths, random))
            twin = labelsim.load_scenario(twin, votes | {"seed": len(twins)})
            twins.append(
                np.mean([pooled_errors(labelsim.simulate(twin, n)) for n in range(CONTESTS)])
            )
        real = pooled_errors(log)
        rows[name] = {
            "real": real,
            "twin": np.mean(twins),
            "error": np.abs(np.array(twins) - real).mean(),
        }
    print("\nSummed errors of `pooled` on the full log (target: within 0.03)")
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def forecasts(data: Path, pilots: int, truths: int | None, seed: int) -> None:
    random, rows = np.random.default_rng(seed), {}
    for name, log in real_logs(data):
        real, twin, rival = real_majority(log, VOTES), [], []
        for _ in range(pilots):
            pilot = three_votes(log, random)
            rival.append(beta_binomial_majority(pilot, VOTES))
            pilot = with_truths(pilot, truths, random)
            fitted = labelsim.fit(pilot).model_copy(update={"replicates": REPLICATES})
            twin.append(twin_majority(fitted, VOTES))
        rows[name] = {
            **dict(zip(["real miss", "real false alarm"], real, strict=True)),
            **dict(zip(["twin miss", "twin false alarm"], np.mean(twin, axis=0), strict=True)),
            "twin error": np.abs(twin - real).mean(),
            "rival error": np.abs(rival - real).mean(),
        }
    table = pd.DataFrame(rows).T
    errors = table.loc[TARGET_LOGS, ["twin error", "rival error"]].mean()
    print(f"Majority of {VOTES}, forecast from {pilots} pilots of {PILOT_VOTES} votes a task")
    print(table.round(3).to_string())
    print(
        f"Mean absolute error on {', '.join(TARGET_LOGS)}: twin {errors.iloc[0]:.4f} "
        f"(target 0.02), beta-binomial {errors.iloc[1]:.4f}",
        flush=True,
    )


def known_crowd(tasks: int, people: int) -> Scenario:
    settings = {
        "tasks.count": tasks,
        "gold.prevalence": 0.3,
        "contest.routing": "fixed",
        "contest.practice": 0,
        "contest.hours": 0,
        "labels.votes": 5,
        **{f"crowd.people.{key}": value for key, value in (KNOWN | {"count": people}).items()},
    }
    return labelsim.load_scenario(Scenario(), settings)


def recovery(logs: int) -> None:
    scenario = known_crowd(tasks=1500, people=60)
    found = pd.concat(fit_twin(labelsim.simulate(scenario, run)).estimates for run in range(logs))
    found["key"] = found["key"].str.removeprefix("crowd.people.")
    found["true"] = found["key"].map(KNOWN)
    found["held"] = found["true"].between(found["low"], found["high"])
    table = found.dropna().groupby("key", sort=False)
    table = table.agg(
        true=("true", "first"),
        mean=("estimate", "mean"),
        sd=("estimate", "std"),
        held=("held", "mean"),
    )
    print(f"\nKnown settings from {logs} simulated logs; `held` is by the 95% interval")
    print(table.round(3).to_string(), flush=True)


def speed() -> None:
    print()
    for tasks, people in ((400, 30), (4000, 100), (200_000, 5000)):
        log = labelsim.simulate(known_crowd(tasks, people))
        plain = log.loc[~log["gold"], ["task", "worker", "label", "truth"]]
        for kind, table in (("yes/no", plain), ("sliders and feedback", log)):
            seconds = best_seconds(lambda table=table: labelsim.fit(table), repeats=1)
            print(f"Fit to {len(table):,} answers, {kind}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds crowd/ and prevalence/")
    parser.add_argument("--pilots", type=int, default=10, help="drawn from each real log")
    parser.add_argument("--truths", type=int, help="show the twin so many, and at most half")
    parser.add_argument("--seed", type=int, default=0, help="of the pilots")
    arguments = parser.parse_args()
    if arguments.data is not None:
        forecasts(arguments.data, arguments.pilots, arguments.truths, arguments.seed)
        pooled_forecasts(arguments.data, arguments.pilots, arguments.truths, arguments.seed)
    recovery(logs=10)
    speed()
