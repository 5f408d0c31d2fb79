"""How often each claim of the prevalence paper holds, over seeds that no fit used."""

import argparse

import pandas as pd

from labelsim.engine.runner import open_runner
from labelsim.papers.prevalence.claims import prevalence_checks
from labelsim.papers.prevalence.studies import Studies, conditions
from labelsim.papers.scorecard import scorecard, verdict_sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    arguments, cards = parser.parse_args(), {}
    for seed in range(101, 101 + arguments.seeds):
        with open_runner(jobs=arguments.jobs) as runner:
            cards[seed] = scorecard(prevalence_checks(Studies(conditions({"seed": seed}), runner)))
        print(f"Seed {seed}: {verdict_sentence(cards[seed])}", flush=True)
    print("\nclaim role    holds on  ours, averaged over seeds [published]")
    for claim, checks in pd.concat(cards, names=["seed", "row"]).groupby("claim", sort=False):
        seeds = (checks["verdict"] == "holds").groupby("seed").all()
        numbers = checks[checks["published"] != "above 0"].groupby("published", sort=False)["ours"]
        listed = "; ".join(f"{ours:.3f} [{stated}]" for stated, ours in numbers.mean().items())
        held = f"{seeds.sum()} of {len(seeds)}"
        print(f"{claim:<6}{checks['role'].iloc[0]:<8}{held:<10}{listed or 'orderings'}")


if __name__ == "__main__":
    main()
