"""The prevalence paper's claims about networks, over seeds that were not used in development."""

import argparse
from pathlib import Path

import pandas as pd

from labelsim.engine.runner import open_runner
from labelsim.papers.prevalence.networks import reproduce_cnn
from labelsim.scenarios.overrides import parse_assignment

# Fewer than the paper's. The intervals come from the contests, not from these.
FEW_REPEATS = {"model.tuning_repeats": 1, "model.repeats": 1}
# What one processor can fine-tune in two minutes a contest.
SMALL_FINETUNING = {
    "model.training": "finetune",
    "model.backbone": "timm/resnet18.a1_in1k",
    "model.image_size": 32,
    "model.crop": 0.35,
    "model.epochs": [5],
    "model.learning_rates": [1e-3],
    "model.l2": [1e-4],
    "model.batch_sizes": [32],
    "model.folds": 3,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="use the real cells in this folder's cells/")
    parser.add_argument("--finetune", action="store_true", help="a small network, one grid point")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    overrides = FEW_REPEATS | (SMALL_FINETUNING if given.finetune else {})
    overrides |= dict(map(parse_assignment, given.set))
    cards, scores = [], []
    for seed in given.seeds:
        with open_runner(jobs=given.jobs) as runner:
            result = reproduce_cnn(given.data, runner, seed, overrides)
        print(f"Seed {seed}. {result.report.findings[0]}", flush=True)
        cards.append(result.scorecard)
        scores.append(result.tables["cnn-scores"])

    card = pd.concat(cards, ignore_index=True)
    weakest = card.loc[card.groupby("claim")["low"].idxmin()]
    print("\nEach claim's weakest check on any seed. It holds if its 95% interval is above 0.")
    for row in weakest.itertuples():
        what = str(row.check).rpartition(" (")[0].replace("with crowd recalibration", "CR")
        print(f"{row.claim} {row.ours:+.3f} ({row.low:+.3f} to {row.high:+.3f}) {what}")
    every = pd.concat(scores).replace({"stage": {"cnn": "network", "crowd": "labels"}})
    means = every.pivot_table("mean", ["gold", "variant"], ["metric", "stage"])
    print(f"\n{means[['miss_rate', 'ece', 'auc']].round(3).to_string()}")


if __name__ == "__main__":
    main()
