"""The stretches that each person plays: qualification, blocks, and then the usual mix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Block, Scenario
from labelsim.sim import dealing
from labelsim.sim.dealer import Stretch

OUTSIDE_BLOCKS = "other"


class Programme:
    def __init__(self, scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
        self.scenario, self.rules, self.tasks, self.draws = scenario, scenario.contest, tasks, draws
        self.gold_share = scenario.gold.share if tasks.gold else 0.0
        self.monitor_share = scenario.monitor.share
        blocks = self.rules.blocks
        self.by_class = tasks.gold and any(block.gold_prevalence is not None for block in blocks)
        """Once any block deals gold by class all must, or a task could come from two decks."""
        self.usual = self._stretch(Block(trials=1))._replace(length=0)
        self.opening = []
        if (trials := self.rules.qualification) and tasks.gold:
            self.opening = [self.usual._replace(mix=self._mix(1.0, 0.0), length=trials)]
        self.blocks = [
            (block, _name(block, number), self._stretch(block))
            for number, block in enumerate(blocks, 1)
        ]
        self.marks = {(0, OUTSIDE_BLOCKS): 0}
        """The number under which the ledger files each place in a schedule and block's name."""

    def stretches(self, group: str, member: int) -> Iterator[Stretch]:
        yield from self.opening
        own = [
            (name, stretch)
            for block, name, stretch in self.blocks
            if not block.groups or group in block.groups
            for _ in range(block.repeat)
        ]
        for place, (name, stretch) in enumerate(self._cycles(own, group, member), 1):
            yield stretch._replace(mark=self.marks.setdefault((place, name), len(self.marks)))
        yield self.usual

    def _cycles(
        self, own: list[tuple[str, Stretch]], group: str, member: int
    ) -> Iterator[tuple[str, Stretch]]:
        lots = self.draws.stream("blocks", group, member) if self.rules.shuffle_blocks else None
        for _ in range(self.rules.cycles if own else 0):
            yield from own if lots is None else (own[i] for i in lots.permutation(len(own)))

    def columns(self, marks: np.ndarray) -> dict[str, Any]:
        """The judgment table's `block` and `stretch`."""
        places, names = zip(*self.marks, strict=True)
        order = dict.fromkeys([*(name for _, name, _ in self.blocks), OUTSIDE_BLOCKS])
        block = pd.Categorical(names, list(order))[marks].remove_unused_categories()
        return {"block": block, "stretch": np.array(places, np.int32)[marks]}

    @property
    def most_trials(self) -> float:
        """About how many trials a person can give before they have seen every production task."""
        if any(block.prevalence is not None for block in self.rules.blocks):
            return np.inf
        trials, left = float(self.rules.qualification), float(self.tasks.production)
        if self.blocks:
            lengths = np.array([block.trials * block.repeat for block, _, _ in self.blocks])
            shares = [stretch.mix[dealing.PRODUCTION] for _, _, stretch in self.blocks]
            cycles = min(self.rules.cycles, left / max(lengths @ shares, 1e-9))
            trials, left = trials + cycles * lengths.sum(), left - cycles * (lengths @ shares)
        return trials + left / (1 - self.gold_share - self.monitor_share)

    def _stretch(self, block: Block) -> Stretch:
        gold_share = self.gold_share if block.gold_share is None else block.gold_share
        mix = self._mix(gold_share, self.monitor_share, block.gold_prevalence, block.prevalence)
        announced = None
        if block.announce:
            overall = float(self.tasks.truth[: self.tasks.production].mean())
            announced = overall if block.prevalence is None else block.prevalence
        on_gold, on_production = self.scenario.gold.feedback, self.scenario.tasks.feedback
        if block.feedback is not None:
            on_gold, on_production = block.feedback != "none", block.feedback == "all"
        silent = [dealing.MONITOR]
        silent += () if on_gold else (dealing.GOLD, dealing.GOLD_NO, dealing.GOLD_YES)
        silent += () if on_production else (dealing.PRODUCTION, dealing.LAB_NO, dealing.LAB_YES)
        bits, pay = sum(1 << deck for deck in silent), block.miss_weight or self.rules.miss_weight
        return Stretch(mix, bits, pay, block.trials, announced=announced)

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
        if self.by_class:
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
        self._refuse_empty(shares)
        cumulative = shares.cumsum()
        return cumulative / cumulative[-1]

    def _refuse_empty(self, shares: np.ndarray) -> None:
        production, gold, _ = np.split(
            self.tasks.truth, np.cumsum([self.tasks.production, self.tasks.gold])
        )
        needs = {
            dealing.GOLD: (gold, None, "gold", "gold.count"),
            dealing.GOLD_NO: (gold, 0, "negative gold", "gold.count, or lower gold.prevalence"),
            dealing.GOLD_YES: (gold, 1, "positive gold", "gold.count or gold.prevalence"),
            dealing.LAB_NO: (production, 0, "negatives", "tasks.count, or lower tasks.prevalence"),
            dealing.LAB_YES: (production, 1, "positives", "tasks.count or tasks.prevalence"),
        }
        for deck, (truths, truth, kind, remedy) in needs.items():
            if shares[deck] and not (len(truths) if truth is None else truth in truths):
                raise ScenarioError(
                    f"contest.blocks deal {kind}, but the tasks hold none; raise {remedy}"
                )


def _name(block: Block, number: int) -> str:
    if block.name is not None:
        return block.name
    return f"block {number}" if block.prevalence is None else f"{100 * block.prevalence:g}%"
