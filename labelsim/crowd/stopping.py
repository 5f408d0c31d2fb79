"""When a task has answers enough."""

import math

import numpy as np
from scipy.special import expit

from labelsim.compiled import helper, kernel
from labelsim.crowd.model import CrowdModel
from labelsim.crowd.online import Beliefs
from labelsim.crowd.reviews import (
    error_cost,
    review_cost,
    review_saving,
    reviews_left,
    saving_forgone,
)
from labelsim.scenarios.schema import Scenario

REFIT_GROWTH, LAST_REFIT_GROWTH = 1.5, 1.05
"""How many times the answers grow between refits, usually and when no task is left open."""
SEASONED, SEASONED_EACH = 5000, 50
"""After so many answers, and so many a person, little is left to learn of a crowd: every other
refit is left out, and the rest pass over people who have stopped answering."""
RESCORE_GROWTH, LAST_RESCORE_GROWTH, FIRST_SCORING = 2.0, 1.2, 150
"""The same for weighing a model's scores, which takes a whole fit, and the answers before that."""
LEAST_EVIDENCE = 1.0
"""However cheap errors are, the evidence must lean this far (in log-odds) toward the label."""
MOST_AHEAD = 20
"""The answers that are looked ahead."""
_GRID = np.linspace(-30, 30, 301)
"""Log-odds, counted from the threshold's."""
_SETTLE, _REVIEW, _GO_ON = range(3)


class Stopping:
    """Hears answers, and says which tasks the crowd should still be asked about."""

    def __init__(
        self,
        scenario: Scenario,
        tasks: int,
        workers: int,
        scores: np.ndarray | None = None,
        slider: bool | None = None,
    ) -> None:
        """`scores` has a model's output for every task, gold included."""
        self.scenario, self.scores = scenario, scores
        slider = scenario.contest.response == "probability" if slider is None else slider
        self.beliefs = Beliefs(tasks, workers, slider, scenario.adaptive.best_share)
        self.score_evidence = np.zeros(tasks)
        self.scored_prevalence: float | None = None
        """Of all tasks, where those with an answer were picked by their score."""
        self.turn = _logit(scenario.threshold)
        self.most_votes = min(scenario.labels.votes, workers)
        self.reviews_left = reviews_left(scenario)
        self.reviewable = np.ones(tasks, bool)
        self.settled = np.zeros(tasks, bool)
        """The tasks that a refit may open again."""
        self.refitted = self.rescored = 0
        self.seasoned = max(SEASONED, SEASONED_EACH * workers)
        self.options = np.empty((3, 0))
        """With reviews, the `expected_costs`."""
        self._set_bounds()

    @classmethod
    def after(
        cls,
        scenario: Scenario,
        model: CrowdModel,
        order: np.ndarray,
        reviews: int,
        tasks: np.ndarray,
    ) -> "Stopping":
        """Having heard a fitted log in this `order`, when so many `reviews` are done and the
        `tasks` that a mask marks could still have one."""
        answers = model.answers
        self = cls(scenario, answers.tasks, answers.workers, slider=answers.slider)
        self.most_votes = scenario.labels.votes  # more people may come than the log has
        self.reviews_left, self.reviewable = reviews_left(scenario, reviews), tasks
        self.beliefs.hear_all(answers, order)
        self._weigh_scores(model)
        self._set_bounds()
        return self

    def hear(
        self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray
    ) -> np.ndarray:
        """Take in a page, and return the tasks that now want another answer."""
        self.beliefs.hear(worker, tasks, answers, truth)
        production = tasks[truth < 0]
        growth = REFIT_GROWTH if self.refitted < self.seasoned else REFIT_GROWTH**2
        if self.beliefs.heard > growth * self.refitted:
            self.settled[production] = True
            return self._refit(RESCORE_GROWTH)
        return self._sift(production, self.settled)

    def second_look(self) -> np.ndarray:
        """When no task is open: those that, by what has been learned since, closed too soon."""
        if self.beliefs.heard > LAST_REFIT_GROWTH * self.refitted:
            return self._refit(LAST_RESCORE_GROWTH)
        return np.empty(0, np.int32)

    def wanting(self, tasks: np.ndarray) -> np.ndarray:
        """For each of these tasks, whether it should get an answer."""
        settled = np.empty_like(self.settled)
        self._sift(tasks, settled)
        return ~settled[tasks]

    def _sift(self, tasks: np.ndarray, settled: np.ndarray) -> np.ndarray:
        """Mark which of these tasks are `settled`, and return the others."""
        tasks = tasks.astype(np.int32)
        wanted = _decide(
            tasks, settled, self.beliefs.tasks, self.score_evidence, self.options,
            self.low, self.high, self.most_votes, self.prior_odds - self.turn,
        )  # fmt: skip
        return tasks[:wanted]

    def _refit(self, rescore_growth: float) -> np.ndarray:
        self.beliefs.refit(0 if self.refitted < self.seasoned else self.refitted)
        self.refitted = heard = self.beliefs.heard
        if self.scores is not None and heard > max(rescore_growth * self.rescored, FIRST_SCORING):
            self.rescored, assistant = heard, self.scenario.assistant
            shown = assistant is not None and assistant.show
            self._weigh_scores(CrowdModel.fit(self.beliefs.as_answers(self.scores, shown)))
        self._set_bounds()
        return self._sift(np.flatnonzero(self.settled), self.settled)

    def _weigh_scores(self, model: CrowdModel) -> None:
        self.score_evidence = model.score_evidence[: self.beliefs.count]
        self.scored_prevalence = model.stream.prevalence if model.uses_score else None

    def _set_bounds(self) -> None:
        """The evidence at which a task is settled as negative and as positive.

        The evidence must also speak for the label by itself, or in a rare stream the prevalence
        would settle every task as negative.
        """
        scenario, beliefs = self.scenario, self.beliefs
        self.prior_odds = prior_odds = _logit(self.scored_prevalence or beliefs.prevalence)
        if scenario.adaptive.stop == "confidence":
            least = _logit(scenario.adaptive.confidence)
            centre = _logit(scenario.adaptive.threshold or scenario.threshold)
            low, high = centre - least, centre + least
        else:
            least = LEAST_EVIDENCE
            low, high = worthwhile_odds(scenario, beliefs.typical_answers())
        self.low, self.high = min(low - prior_odds, -least), max(high - prior_odds, least)
        if scenario.review is not None:
            chance = expit(beliefs.evidence + self.score_evidence + prior_odds)[self.reviewable]
            saving = review_saving(scenario, chance, chance > scenario.threshold)
            forgone = saving_forgone(saving, self.reviews_left)
            self.options = np.array(expected_costs(scenario, beliefs.typical_answers(), forgone))


@kernel()
def _decide(
    tasks: np.ndarray,
    settled: np.ndarray,
    beliefs: np.ndarray,
    score_evidence: np.ndarray,
    options: np.ndarray,
    low: float,
    high: float,
    most_votes: int,
    odds_before: float,
) -> int:
    """Moves the tasks that want an answer to the front, and returns their number."""
    wanted = 0
    for i in range(len(tasks)):
        belief = beliefs[tasks[i]]
        evidence = belief["evidence"] + score_evidence[tasks[i]]
        wants = low < evidence < high
        if options.shape[1] and belief["votes"]:
            # Where a review would pay, the crowd goes on only if that is expected to pay better.
            odds = evidence + odds_before
            review = _along_grid(options[_REVIEW], odds)
            if review < _along_grid(options[_SETTLE], odds):
                wants = _along_grid(options[_GO_ON], odds) < review
        wants &= belief["votes"] < most_votes
        settled[tasks[i]], tasks[wanted] = not wants, tasks[i]
        wanted += wants
    return wanted


@helper()
def _along_grid(costs: np.ndarray, odds: float) -> float:
    """`np.interp(odds, _GRID, costs)`, which is slow to compile."""
    place = (odds - _GRID[0]) / (_GRID[-1] - _GRID[0]) * (len(_GRID) - 1)
    if not 0 < place < len(_GRID) - 1:
        return costs[-1 if place > 0 else 0]
    left, right = costs[int(place)], costs[int(place) + 1]
    return left if left == right else left + (right - left) * (place % 1)


def expected_costs(
    scenario: Scenario, answers: np.ndarray, forgone: float = np.inf
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along the grid of log-odds: of settling, of a review, and of another answer with the best
    choices after it, by backward induction.

    `answers` is classes x bins. An answer's price includes the gold that is dealt with it, and a
    review's the saving that is `forgone` for lack of budget.
    """
    price = scenario.mean_price / (1 - scenario.gold.share - scenario.monitor.share)
    odds = _logit(scenario.threshold) + _GRID
    yes, no = expit(odds), expit(-odds)
    settle, review = error_cost(scenario, yes, _GRID > 0), review_cost(scenario, yes) + forgone
    chances = np.outer(answers[0], no) + np.outer(answers[1], yes)
    after = np.log(answers[1] / answers[0])[:, None] + odds
    least = go_on = stop = np.minimum(settle, review)
    for _ in range(min(scenario.labels.votes - 1, MOST_AHEAD)):
        go_on = price + (chances * np.interp(after, odds, least)).sum(axis=0)
        least = np.minimum(stop, go_on)
    return settle, review, go_on


def worthwhile_odds(scenario: Scenario, answers: np.ndarray) -> tuple[float, float]:
    """The log-odds between which more answers save more than they cost."""
    settle, _, go_on = expected_costs(scenario, answers)
    turn = _logit(scenario.threshold)
    worthwhile = turn + _GRID[go_on < settle]
    return worthwhile.min(initial=turn), worthwhile.max(initial=turn)


def _logit(probability: float) -> float:
    held = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(held / (1 - held))
