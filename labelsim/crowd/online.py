"""The crowd model kept up to date page by page, for a router that cannot wait for a whole fit.

It has the batch fit's likelihood and worker types. A page updates only its own worker and
tasks, and a refit goes over every answer once more.
"""

import math

import numpy as np

from labelsim.crowd import filtering
from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.e_step import next_prevalence
from labelsim.crowd.folds import enough_tasks
from labelsim.crowd.graded import LOOKS, graded
from labelsim.crowd.likelihood import PRIOR_WORKERS

SPREAD, SPREAD_DOUBT = 0.37, 0.35
"""The prior spread of looks, and the deviation of its logarithm."""
MOST_TASKS = 1000
"""The spread is learned from an even sample of so many tasks."""
_SPREADS = np.geomspace(0.1, 0.6, 20)
"""Under a wider one, many tasks would never settle, and would buy answers that change nothing."""
SETTLING_REFITS = 2
"""A sample of a whole log is weighed so many times first, since its workers start as strangers."""
_USUAL_GOLD = 1024


def class_densities(spread: np.ndarray | float) -> np.ndarray:
    """Classes x states (x spreads): looks that are normal within each class."""
    densities = np.exp(-0.5 * np.divide.outer(LOOKS, spread) ** 2)
    return densities / densities.sum(axis=1, keepdims=True) + 1e-9


_DENSITIES = class_densities(_SPREADS)


def _with_room(records: np.ndarray, more: np.ndarray) -> np.ndarray:
    """As bytes, since NumPy would copy them field by field."""
    return np.concatenate([records.view(np.uint8), more.view(np.uint8)]).view(records.dtype)


class Beliefs:
    """Production tasks are numbered below `tasks`; gold may have any number."""

    def __init__(self, tasks: int, workers: int, slider: bool, best_share: float = 1.0) -> None:
        self.count, self.types, self.best_share = tasks, graded(slider), best_share
        self.rows, self.heard = np.empty(4 * tasks, filtering.ROW), 0
        self.tasks = filtering.new_tasks(tasks + _USUAL_GOLD)
        worker, crowd = filtering.records(slider)
        self.workers, self.crowd = np.zeros(workers, worker), np.zeros(1, crowd)
        self.workers["latest"], self.crowd["edges"] = filtering.NONE, self.types.edges
        self.crowd["by_answer"] = self.types.by_answer
        self.answers, self.standing = self.workers["answers"], self.workers["standing"]
        self.standing[:] = best_share
        """Per worker: the chance of being among the crowd's `best_share`."""
        self.spread, self.prevalence = SPREAD, 0.5
        self._set_states()
        by_class = self.crowd["states"][0, :2] @ self.types.by_answer
        self.ranking = np.sqrt(by_class.prod(axis=1)).sum(axis=0).round(5).argsort(kind="stable")
        """The types, starting with those whose answers to the two classes overlap least."""
        self._set_shares(self.types.prior)

    @property
    def evidence(self) -> np.ndarray:
        """Per task: the log-likelihood ratio of its answers."""
        return self.tasks["evidence"][: self.count]

    @property
    def votes(self) -> np.ndarray:
        return self.tasks["votes"][: self.count]

    @property
    def prior_odds(self) -> float:
        """The log-odds of the stream's prevalence."""
        return math.log(self.prevalence / (1 - self.prevalence))

    @property
    def probability(self) -> np.ndarray:
        """That each task is positive."""
        return (1 + np.tanh((self.evidence + self.prior_odds) / 2)) / 2

    def typical_answers(self) -> np.ndarray:
        """Classes x bins: how one of the best workers answers."""
        crowd = self.crowd[0]
        best = crowd["shares"] * crowd["among_best"]
        return crowd["states"][:2] @ (self.types.by_answer @ best).T / best.sum()

    def hear(self, worker: int, tasks: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> None:
        """Take in a page. `truth` is 0 or 1 on gold, and UNKNOWN on production tasks."""
        start, self.heard = self.heard, self.heard + len(tasks)
        if self.heard > len(self.rows):
            self.rows = _with_room(self.rows, np.empty(self.heard, filtering.ROW))
        while not filtering.hear(
            worker, tasks, answers, truth, start, self.rows, self.tasks, self.workers, self.crowd
        ):
            self.tasks = _with_room(
                self.tasks, filtering.new_tasks(2 * (tasks.max() + 1 - self.count))
            )

    def hear_all(self, answers: Answers, order: np.ndarray) -> None:
        """Take in a whole log, as the first thing heard. `order` has its rows, earliest first."""
        self.tasks["truth"][: self.count] = answers.gold_truth
        self.workers["table"] = self.types.by_answer @ self.types.prior
        sample = order[enough_tasks(answers)[answers.task[order]]]
        for rows, refits in ((sample, SETTLING_REFITS), (order, 1)):
            self.heard, self.rows = len(rows), np.empty(len(rows), filtering.ROW)
            self.rows["task"], self.rows["worker"] = answers.task[rows], answers.worker[rows]
            self.rows["bin"] = self.types.edges.searchsorted(answers.value[rows])
            self.tasks["votes"], self.answers[:] = 0, 0
            self.tasks["latest"] = self.workers["latest"] = filtering.NONE
            filtering.enter(self.rows, self.tasks, self.workers)
            for _ in range(refits):
                self.refit()

    def as_answers(self, scores: np.ndarray, shown: bool) -> Answers:
        """What has been heard, with a slider's answers by their bins, and every task's score."""
        rows = self.rows[: self.heard]
        rows = rows[rows["task"].argsort(kind="stable")]
        truth = np.full(len(scores), UNKNOWN, np.int8)
        truth[rows["task"]] = self.tasks["truth"][rows["task"]]
        unmet_gold = (np.arange(len(scores)) >= self.count) & (truth == UNKNOWN)
        return Answers(
            task=rows["task"].copy(),
            worker=rows["worker"].copy(),
            value=rows["bin"] / len(self.types.edges),
            slider=len(self.types.edges) > 1,
            gold_truth=truth,
            workers=len(self.workers),
            review_truth=np.full_like(truth, UNKNOWN),
            score=np.where(unmet_gold, np.nan, scores),
            shown=np.full(len(rows), shown),
        )

    def refit(self, since: int = 0) -> None:
        """Weigh every answer again in the light of all the others. Someone who has given none
        `since` so many were heard keeps what was learned of them."""
        tasks, rows = self.tasks, self.rows[: self.heard]
        answered = rows["task"].compress(rows["earlier"] == filtering.NONE)
        unknown = tasks["truth"][answered] == UNKNOWN
        filtering.weigh_tasks(rows, tasks, self.workers, answered)
        self._learn_spread(np.sort(answered[~unknown]))
        self.crowd["members"] = 0
        filtering.weigh_workers(rows, tasks, self.workers, self.crowd, since)
        members = self.crowd["members"][0].astype(float) + PRIOR_WORKERS * self.types.prior
        self._set_shares(members / members.sum())
        filtering.weigh_tasks(rows, tasks, self.workers, answered)
        filtering.set_evidence(tasks, self.crowd, answered)
        ratio = np.exp(tasks["evidence"][answered[unknown]])
        self.prevalence = next_prevalence(ratio, self.prevalence, even_tasks=1, rounds=8)
        self._set_states()

    def _learn_spread(self, gold: np.ndarray) -> None:
        # A lone answer cannot tell a hard task from a weak worker, and production tasks got their
        # second because the first was in doubt.
        telling = gold[self.tasks["votes"][gold] > 1]
        sample = telling[:: len(telling) // MOST_TASKS + 1]
        by_class = self.tasks["likelihood"][sample] @ _DENSITIES
        fit = np.log(by_class[self.tasks["truth"][sample], np.arange(len(sample))]).sum(axis=0)
        fit -= 0.5 * (np.log(_SPREADS / SPREAD) / SPREAD_DOUBT) ** 2
        weight = np.exp(fit - fit.max())
        self.spread = math.exp(weight @ np.log(_SPREADS) / weight.sum())
        self._set_states()

    def _set_states(self) -> None:
        by_truth = np.array([[1, 0], [0, 1], [1 - self.prevalence, self.prevalence]])
        self.crowd["states"] = by_truth @ class_densities(self.spread)

    def _set_shares(self, shares: np.ndarray) -> None:
        crowd, order = self.crowd[0], self.ranking
        crowd["shares"], ranked = shares, shares[order]
        crowd["among_best"][order] = ((self.best_share - ranked.cumsum()) / ranked + 1).clip(0, 1)
