"""The prevalence paper's claims about networks, over seeds that were not used in development."""

import argparse
from pathlib import Path

from labelsim.engine.runner import open_runner
from labelsim.papers.prevalence.networks import reproduce_cnn
from labelsim.scenarios.overrides import parse_assignment

# Fewer than the paper's. The intervals come from the contests, not from these.
FEW_REPEATS = {"model.tuning_repeats": 1, "model.repeats": 1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="use the real cells in this folder's cells/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    overrides = FEW_REPEATS | dict(map(parse_assignment, given.set))
    for seed in given.seeds:
        with open_runner(jobs=given.jobs) as runner:
            result = reproduce_cnn(given.data, runner, seed, overrides)
        card, scores = result.scorecard, result.tables["cnn-scores"]
        print(f"\nSeed {seed}. {result.report.findings[0]}")
        print(card[["claim", "ours", "low", "high", "verdict", "check"]].round(3).to_csv(sep="\t"))
        means = scores.pivot(index=["gold", "variant"], columns=["metric", "stage"], values="mean")
        print(means.sort_index(axis=1).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
