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
    arguments, held = parser.parse_args(), []
    for seed in range(101, 101 + arguments.seeds):
        with open_runner(jobs=arguments.jobs) as runner:
            card = scorecard(prevalence_checks(Studies(conditions({"seed": seed}), runner)))
        held.append((card["verdict"] == "holds").groupby(card["claim"], sort=False).all())
        print(f"Seed {seed}: {verdict_sentence(card)}", flush=True)
    table = pd.DataFrame(held)
    print(f"Of {len(table)} seeds, all claims hold on {table.all(axis=1).sum()}. By claim:")
    print(table.sum().to_string())


if __name__ == "__main__":
    main()
