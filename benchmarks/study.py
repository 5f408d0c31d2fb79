"""The demo's contests, played and scored, beside a bare SimPy loop that only plays them."""

import argparse

from contest import bare_simpy
from timing import best_seconds

import labelsim
from labelsim.engine.loading import arms_of
from labelsim.engine.scoring import crowd_sizes

DEMO, REPLICATES, TURNS = "feedback-prevalence", 3, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.parse_args()
    scenario = labelsim.load_scenario(DEMO, {"replicates": REPLICATES})
    contests = REPLICATES * len(arms_of(scenario))
    labelsim.run(scenario, jobs=1)  # compiles
    people = scenario.people
    trials = sum(len(labelsim.simulate(DEMO, one)) for one in range(REPLICATES)) // (
        REPLICATES * people
    )
    # In turns, so that a busy spell of the machine slows both.
    turns = [
        (
            best_seconds(lambda: labelsim.run(scenario, jobs=1), 1) / contests,
            best_seconds(lambda: bare_simpy(people, trials), 2),
        )
        for _ in range(TURNS)
    ]
    ours, peer = map(min, zip(*turns, strict=True))
    methods, sizes = len(scenario.labels.methods), len(crowd_sizes(scenario))
    print(f"A contest of the demo has about {people * trials:,} judgments. On one core:")
    print(f"  labelsim, with up to {methods} methods at {sizes} crowd sizes: {ours * 1e3:.0f} ms")
    print(f"  bare SimPy, played and not scored: {peer * 1e3:.0f} ms")
    print(f"The whole study is {peer / ours:.1f}x as fast as bare SimPy playing its contests.")


if __name__ == "__main__":
    main()
