"""The stretches that each person plays: qualification, blocks, and then the usual mix."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Block, Scenario
from labelsim.sim import dealing
from labelsim.sim.dealing import Stretch

OUTSIDE_BLOCKS = "other"


class Programme:
    def __init__(self, scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
        self.rules, self.tasks, self.draws = scenario.contest, tasks, draws
        self.gold_share = scenario.gold.share
        self.monitor_share = scenario.monitor.share
        blocks = self.rules.blocks
        names = [_name(block, number) for number, block in enumerate(blocks, 1)]
        self.names = list(dict.fromkeys([*names, OUTSIDE_BLOCKS]))
        outside = self.names.index(OUTSIDE_BLOCKS)
        self.usual = Stretch(self._mix(self.gold_share, self.monitor_share), block=outside)
        self.opening = []
        if self.rules.qualification:
            self.opening = [Stretch(self._mix(1.0, 0.0), self.rules.qualification, outside)]
        self.blocks = [
            (block.groups, self._stretch(block, self.names.index(name)))
            for block, name in zip(blocks, names, strict=True)
            for _ in range(block.repeat)
        ]

    def stretches(self, group: str, member: int) -> Iterator[Stretch]:
        own = [stretch for groups, stretch in self.blocks if not groups or group in groups]
        if self.rules.shuffle_blocks:
            own = [own[i] for i in self.draws.stream("blocks", group, member).permutation(len(own))]
        return chain(self.opening, own, [self.usual])

    @property
    def most_trials(self) -> float:
        """About how many trials a person can give before they have seen every production task."""
        if any(block.prevalence is not None for block in self.rules.blocks):
            return np.inf
        tasks = self.tasks
        monitor = len(tasks) - tasks.production - tasks.gold
        opening = min(self.rules.qualification, tasks.gold)
        streams = ((tasks.gold - opening, self.gold_share), (monitor, self.monitor_share))
        # Trials are production tasks plus what each gold stream adds until it runs out.
        total = tasks.production / (1 - self.gold_share - self.monitor_share)
        for _ in range(50):
            total = tasks.production + sum(min(size, share * total) for size, share in streams)
        return total + opening

    def _stretch(self, block: Block, number: int) -> Stretch:
        gold_share = self.gold_share if block.gold_share is None else block.gold_share
        mix = self._mix(gold_share, self.monitor_share, block.gold_prevalence, block.prevalence)
        announced = None
        if block.announce:
            overall = float(self.tasks.truth[: self.tasks.production].mean())
            announced = overall if block.prevalence is None else block.prevalence
        return Stretch(mix, block.trials, number, announced)

    def _mix(
        self,
        gold: float,
        monitor: float,
        gold_prevalence: float | None = None,
        prevalence: float | None = None,
    ) -> np.ndarray:
        tasks, production = self.tasks, 1 - gold - monitor
        shares = np.zeros(dealing.DECKS)
        shares[dealing.MONITOR] = monitor
        # Once any block deals gold by class all must, or a task could come from two decks.
        if tasks.gold and any(block.gold_prevalence is not None for block in self.rules.blocks):
            if gold_prevalence is None:
                gold_prevalence = float(tasks.truth[tasks.production :][: tasks.gold].mean())
            shares[dealing.GOLD_YES] = gold * gold_prevalence
            shares[dealing.GOLD_NO] = gold * (1 - gold_prevalence)
        else:
            shares[dealing.GOLD] = gold
        if prevalence is None:
            shares[dealing.PRODUCTION] = production
        else:
            shares[dealing.LAB_YES] = production * prevalence
            shares[dealing.LAB_NO] = production * (1 - prevalence)
        cumulative = shares.cumsum()
        return cumulative / cumulative[-1]


def _name(block: Block, number: int) -> str:
    if block.name is not None:
        return block.name
    return f"block {number}" if block.prevalence is None else f"{100 * block.prevalence:g}%"
