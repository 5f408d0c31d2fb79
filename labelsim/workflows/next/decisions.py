"""What the plan says of each task and person, given the answers so far."""

from functools import cached_property

import numpy as np
import pandas as pd

from labelsim.analysis.metrics import decide, lowered
from labelsim.crowd.answers import UNKNOWN
from labelsim.crowd.reviews import best_reviews, error_cost, review_saving, reviews_left
from labelsim.crowd.screening import sampled
from labelsim.crowd.staffing import first_free, least_standing
from labelsim.crowd.stopping import Stopping
from labelsim.scenarios.schema import USUAL_TASKS
from labelsim.workflows.next.job import Job

USELESS = ("always one answer", "contrary", "careless")
"""The flags for which someone is removed. A mere leaning is something that the labels allow for."""
FIRST_TRUTHS, ENOUGH_OF_EACH = 60, 10
"""Without gold, an expert is offered so many tasks, until there are enough truths of each class."""
LAST_TASKS, LAST_RISK = 0.02, 0.05
"""Every refit reopens a few tasks, and every batch takes a day. So they stay closed once they are
less than these shares of all tasks, and of the expected price of errors."""
SMALLEST_TEAM = 3
"""If so many have answered everything and nobody else has come, they are the whole crowd."""
WORKER_COLUMNS = ["worker", "answers", "gold_answers", "recall", "false_alarm_rate", "flag"]


class Decisions:
    """Arrays are per production task, or per worker of the log."""

    def __init__(self, job: Job) -> None:
        self.job, self.plan, self.log, self.production = job, job.plan, job.log, job.production
        self.unknown = job.production.truth == UNKNOWN
        self.reviewed = int(np.count_nonzero(~self.unknown))

    @cached_property
    def labels(self) -> pd.DataFrame:
        """As `aggregate` gives them. A task of which nothing is known has the prevalence."""
        production, log = self.production, self.log
        crowd, votes = np.full(len(production), self.prevalence), np.zeros(len(production), int)
        if log is not None:
            # Hiding each truth from its own task takes several fits, and only reviews need it.
            by_crowd = log.crowd_probability if self.reviewed else log.probability
            crowd = production.from_log(by_crowd, self.prevalence)
            votes = production.from_log(log.answers.votes, 0)
        probability = np.where(self.unknown, crowd, production.truth)
        threshold = lowered(self.plan.threshold, self.plan.labels.flagged_share, probability)
        return pd.DataFrame(
            {
                "task": production.rows["task"],
                "probability": probability,
                "label": decide(probability, threshold).astype(int),
                "votes": votes,
                "source": pd.Index(["review", "crowd"])[self.unknown.astype(int)],
                "crowd_probability": crowd,
            }
        )

    @cached_property
    def votes(self) -> np.ndarray:
        return self.labels["votes"].to_numpy()

    @cached_property
    def prevalence(self) -> float:
        if self.log is not None and self.log.answers.votes[self.log.production].any():
            return self.log.model.stream.prevalence
        planned = self.plan.tasks.prevalence
        return USUAL_TASKS["prevalence"] if planned is None else planned

    @cached_property
    def belief(self) -> np.ndarray:
        """The crowd model's probability, whichever method makes the labels."""
        if self.log is None:
            return self.labels["probability"].to_numpy()
        belief = self.production.from_log(self.log.model.belief, self.prevalence)
        return np.where(self.unknown, belief, self.production.truth)

    @cached_property
    def risk(self) -> np.ndarray:
        """The expected price of each label's error, rounded so that no last digit decides."""
        return error_cost(self.plan, self.belief.round(6), self.labels["label"].to_numpy())

    @cached_property
    def stopping(self) -> Stopping | None:
        """The simulated router's rule, having heard the whole log."""
        if self.log is None or self.plan.contest.routing != "adaptive":
            return None
        answers, order = self.log.answers, self.log.order
        rows = np.arange(len(answers.task))
        if order is not None:
            rows = np.argsort(order.to_numpy(float)[self.log.log.table_rows], kind="stable")
        unknown = self.production.in_log(self.unknown, answers.tasks)
        return Stopping.after(self.plan, self.log.model, rows, self.reviewed, unknown)

    @cached_property
    def sampled(self) -> np.ndarray:
        """Whether a task is owed an answer, however sure a model's score is of it."""
        if not self.job.screens:
            return np.zeros_like(self.unknown)
        return sampled(self.production.lots(self.plan.seed, "sample")) & (self.votes == 0)

    @cached_property
    def wanted(self) -> np.ndarray:
        """The answers that each task should get next."""
        if self.plan.contest.routing != "adaptive":
            return self.unknown * (self.plan.labels.votes - self.votes).clip(0)
        if self.stopping is None:
            return 1 * self.unknown
        wanting = self.stopping.wanting(np.arange(self.stopping.beliefs.count))
        asked = self.unknown & (self.production.from_log(wanting, True) | self.sampled)
        owed = self.sampled if self.job.screens else self.votes == 0
        few = asked.mean() < LAST_TASKS and self.risk[asked].sum() < LAST_RISK * self.risk.sum()
        return 1 * (asked & owed if few else asked)

    @cached_property
    def nobody_left(self) -> bool:
        """Whether everyone in the log, unless removed, has answered every task that wants more."""
        if self.log is None or not self.wanted.any() or not self.votes[self.wanted > 0].all():
            return False
        if not len(self._ranking):  # a rule that nobody passes is no reason to call the job done
            return bool((self.votes[self.wanted > 0] >= self.log.answers.workers).all())
        return bool((self._first_free >= len(self._ranking)).all())

    @cached_property
    def crowd_is_complete(self) -> bool:
        """Whether the log shows that waiting for new people is no use.

        One or two people who answered everything do not: that is also how a small job in a large
        crowd begins.
        """
        if self.log is None:
            return False
        answers = self.log.answers
        in_stream = ~answers.on_gold
        busiest = np.bincount(answers.worker[in_stream], minlength=1).max()
        shared_out = busiest < np.count_nonzero(answers.votes[~answers.gold])
        team = min(self.plan.people, SMALLEST_TEAM)
        return bool(answers.workers >= team or self.job.answered_again or shared_out)

    def reviews(self, asked: np.ndarray) -> np.ndarray:
        """Best first. Tasks that the crowd is still `asked` about hold their place in line."""
        label = decide(self.labels["probability"].to_numpy(), self.plan.threshold)
        saving = review_saving(self.plan, self.belief, label)
        best = best_reviews(
            np.where(self.unknown, saving, 0), reviews_left(self.plan, self.reviewed)
        )
        return best[~asked[best]]

    @cached_property
    def first_truths(self) -> np.ndarray:
        """For an expert, while there is no gold: by turns any task, and one of the likeliest
        positives, which chance would seldom find in a rare stream."""
        fewest = np.bincount(self.production.truth[~self.unknown], minlength=2).min()
        if len(self.job.gold) or fewest >= ENOUGH_OF_EACH:
            return np.empty(0, int)
        anyhow = np.argsort(self.production.lots(self.plan.seed, "first truths"))
        anyhow = anyhow[self.unknown[anyhow]]
        likeliest = pd.Series(self.belief[anyhow].round(6), anyhow).nlargest(FIRST_TRUTHS).index
        return pd.unique(np.column_stack([likeliest, anyhow[:FIRST_TRUTHS]]).ravel())[:FIRST_TRUTHS]

    @cached_property
    def workers(self) -> pd.DataFrame:
        if self.log is None:
            return pd.DataFrame(columns=[*WORKER_COLUMNS, "action"])
        action = np.full(self.log.answers.workers, "remove", object)
        action[self._ranking] = "ask"
        if self.stopping is not None:
            standing = self.stopping.beliefs.standing[self._ranking]
            good = np.count_nonzero(standing >= least_standing(self.plan.adaptive))
            # The best of the others are recalled until half of the open tasks can be answered.
            free = self._first_free[self._first_free < len(self._ranking)]
            needed = int(np.median(free)) + 1 if len(free) else 1
            action[self._ranking[max(good, needed) :]] = "rest"
        return self.log.workers[WORKER_COLUMNS].assign(action=action.astype(str))

    @cached_property
    def _ranking(self) -> np.ndarray:
        """The workers who are not removed, best first."""
        if self.log is None:
            return np.empty(0, int)
        answers, rules = self.log.answers, self.plan.contest
        useless = self.log.workers["flag"].isin(USELESS).to_numpy()
        if 2 * useless.sum() > len(useless):  # the tasks are hard, and replacing people is no cure
            useless = np.zeros_like(useless)
        worker, truth = (
            answers.worker[answers.on_gold],
            answers.gold_truth[answers.task[answers.on_gold]],
        )
        weight = np.where(truth, rules.miss_weight, 1)
        earned = weight * (1 - (answers.value[answers.on_gold] - truth) ** 2)
        margin = np.bincount(worker, earned - rules.min_score * weight, answers.workers)
        tested = np.bincount(worker, minlength=answers.workers) >= rules.min_score_after
        kept = np.flatnonzero(~useless & ~(tested & (margin < 0)))
        if self.stopping is None:
            return kept
        return kept[np.argsort(-self.stopping.beliefs.standing[kept], kind="stable")]

    @cached_property
    def _first_free(self) -> np.ndarray:
        """Per task that wants an answer: the best place in `_ranking` that could give one."""
        assert self.log is not None
        answers, wanting = self.log.answers, self.wanted > 0
        rows = self.production.in_log(wanting, answers.tasks)[answers.task]
        return self.production.from_log(first_free(answers.only(rows), self._ranking), 0)[wanting]
