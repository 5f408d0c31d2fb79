"""When a task has answers enough."""

import math

import numpy as np

from labelsim.crowd.online import Beliefs
from labelsim.scenarios.schema import Scenario

REFIT_GROWTH, LAST_REFIT_GROWTH = 1.5, 1.05
"""How many times the answers grow between refits, usually and when no task is left open."""
LEAST_EVIDENCE = 1.0
"""However cheap errors are, the answers must lean this far (in log-odds) toward the label."""
_GRID = np.linspace(-30, 30, 301)


class Stopping:
    """Hears answers, and says which tasks are still in doubt."""

    def __init__(self, scenario: Scenario, tasks: int, workers: int) -> None:
        self.scenario = scenario
        slider = scenario.contest.response == "probability"
        self.beliefs = Beliefs(tasks, workers, slider, scenario.adaptive.best_share)
        self.most_votes = min(scenario.labels.votes, workers)
        self.settled = np.zeros(tasks, bool)
        """The tasks that a refit may open again."""
        self.refitted = 0
        self._set_bounds()

    def hear(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> np.ndarray:
        """Take in a page, and return the tasks that now want another answer."""
        self.beliefs.hear(worker, tasks, answers, truth)
        production = tasks[truth < 0]
        self.settled[production] = True
        if self.beliefs.heard > REFIT_GROWTH * self.refitted:
            return self._refit()
        return self._reopen(production)

    def second_look(self) -> np.ndarray:
        """When no task is open: those that, by what has been learned since, closed too soon."""
        if self.beliefs.heard > LAST_REFIT_GROWTH * self.refitted:
            return self._refit()
        return np.empty(0, np.int32)

    def _refit(self) -> np.ndarray:
        self.refitted = self.beliefs.heard
        self.beliefs.refit()
        self._set_bounds()
        return self._reopen(np.flatnonzero(self.settled))

    def _reopen(self, tasks: np.ndarray) -> np.ndarray:
        evidence = self.beliefs.evidence[tasks]
        room = self.beliefs.votes[tasks] < self.most_votes
        doubtful = tasks[room & (self.low < evidence) & (evidence < self.high)]
        self.settled[doubtful] = False
        return doubtful

    def _set_bounds(self) -> None:
        """The evidence at which a task is settled as negative and as positive.

        The answers must also speak for the label by themselves, or in a rare stream the prevalence
        would settle every task as negative.
        """
        scenario, prior_odds = self.scenario, self.beliefs.prior_odds
        if scenario.adaptive.stop == "confidence":
            least, turn = _logit(scenario.adaptive.confidence), _logit(scenario.threshold)
            low, high = turn - least, turn + least
        else:
            least = LEAST_EVIDENCE
            low, high = worthwhile_odds(scenario, self.beliefs.typical_answers())
        self.low, self.high = min(low - prior_odds, -least), max(high - prior_odds, least)


def worthwhile_odds(scenario: Scenario, answers: np.ndarray) -> tuple[float, float]:
    """The log-odds between which more answers save more than they cost, by backward induction.

    `answers` is classes x bins. An answer's price includes the gold that is dealt with it.
    """
    costs, turn = scenario.costs, _logit(scenario.threshold)
    price = scenario.mean_price / (1 - scenario.gold.share - scenario.monitor.share)
    odds = turn + _GRID
    yes, no = 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(odds))
    settle = np.where(odds > turn, no * costs.false_alarm, yes * costs.miss)
    chances = np.outer(answers[0], no) + np.outer(answers[1], yes)
    after = np.log(answers[1] / answers[0])[:, None] + odds
    least = go_on = settle
    for _ in range(min(scenario.labels.votes - 1, 20)):
        go_on = price + (chances * np.interp(after, odds, least)).sum(axis=0)
        least = np.minimum(settle, go_on)
    worthwhile = odds[go_on < settle]
    return worthwhile.min(initial=turn), worthwhile.max(initial=turn)


def _logit(probability: float) -> float:
    held = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(held / (1 - held))
