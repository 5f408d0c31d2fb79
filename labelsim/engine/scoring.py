"""Playing one contest, labelling its answers by each method, and scoring the labels."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from labelsim.agents.tasks import TaskSet
from labelsim.analysis.crowds import Crowds, everyone, resample
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.averages import recalibrate_workers
from labelsim.analysis.metrics import calibration_curve, lowered, score_groups, score_rows
from labelsim.crowd.answers import Answers, index_log, offsets
from labelsim.engine.contests import play
from labelsim.engine.loading import ScenarioSource, arm_scenario, as_scenario
from labelsim.engine.records import Record
from labelsim.engine.reviewing import deciding_method, expert_verdicts
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.pilot import with_pilot

Scores = dict[str, float]


def simulate(scenario: ScenarioSource, replicate: int = 0) -> pd.DataFrame:
    """Play one contest and return its simulated judgments. A sweep is not applied.

    If something happened on the way, such as work left unfinished, `attrs["notes"]` says what.
    With `[review]`, the `truth` of a task that is marked `reviewed` is the expert's verdict.

    >>> judgments = labelsim.simulate("feedback-prevalence")
    >>> gold = judgments.query("gold")
    """
    contest = ScoredContest(arm_scenario(as_scenario(scenario), {}), replicate)
    table = contest.outcome.table
    if contest.outcome.notes:
        table.attrs["notes"] = list(map(str, contest.outcome.notes))
    if contest.scenario.review is None:
        return table
    verdict = table["task"].map(pd.Series(contest.labelling.verdicts[0], dtype=np.float32))
    return table.assign(truth=verdict.fillna(table["truth"]), reviewed=verdict.notna())


def applicable_methods(scenario: Scenario) -> list[str]:
    slider = scenario.contest.response == "probability"
    return [name for name in scenario.labels.methods if slider or not METHODS[name].needs_slider]


def crowd_sizes(scenario: Scenario) -> list[int]:
    votes, sizes = scenario.labels.votes, scenario.labels.sizes
    if sizes is None:
        # Odd sizes, so that a majority cannot tie.
        sizes = [int(size) // 2 * 2 + 1 for size in np.linspace(1, votes, 5)[:-1] if size < votes]
    return sorted({*sizes, votes})


class ScoredContest:
    """One replicate of a resolved arm, played, paid for and ready to be labelled.

    Runs, plans, power analyses and reproductions all take their numbers from this.
    """

    def __init__(self, scenario: Scenario, replicate: int, answered_only: bool = False) -> None:
        self.scenario, self.draws = scenario, Draws(scenario.seed, replicate)
        self.outcome, self.learner_records = play(scenario, replicate)
        self.methods = applicable_methods(scenario)
        self._answered_only = answered_only

    @property
    def only_gold(self) -> bool:
        """Whether no answer to a production task counted."""
        return bool(self.outcome.table["gold"].all())

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each person's first answer to each task: gold that comes round again is no test."""
        outcome = self.outcome
        table = with_pilot(outcome.table, outcome.pilot, outcome.tasks)
        return table.drop_duplicates(["task", "worker"]) if outcome.repeats else table

    @cached_property
    def labelling(self) -> "Labelling":
        tasks = self.outcome.tasks
        return Labelling(self.scenario, self.table, tasks, self.draws, self._answered_only)

    def probabilities(self, method: str) -> np.ndarray:
        """Resamples x production tasks."""
        return self.labelling.probabilities(method, self.labelling.crowds)

    @cached_property
    def wages(self) -> float:
        """For every answer collected, unless `costs.paid_answers` says otherwise."""
        outcome, labelling = self.outcome, self.labelling
        charged = (self.scenario.contest.routing, self.scenario.costs.paid_answers)
        if charged != ("open", "used") or self.only_gold:
            return outcome.wages
        used = labelling.crowds.votes[: len(labelling.listed)].sum()
        production = outcome.collected * (1 - outcome.table["gold"].mean())
        return float(outcome.wages * used / production)

    @cached_property
    def spend(self) -> float:
        """The wages, the prizes paid, the gold tasks obtained, the scores and the reviews."""
        costs, gold = self.scenario.costs, self.gold_obtained
        positives = int(gold.sum())
        obtained = positives * costs.gold_positive + (len(gold) - positives) * costs.gold_negative
        return self.wages + self.outcome.board.paid + obtained + self.score_fees + self.review_fees

    @cached_property
    def gold_obtained(self) -> np.ndarray:
        """The truths of the gold tasks, but for rotations and those that a pilot left."""
        tasks, pilot = self.outcome.tasks, self.scenario.reused_pilot
        gold = slice(tasks.production, len(tasks) - (pilot.count if pilot else 0))
        return tasks.truth[gold][tasks.rotation[gold] == 0]

    @property
    def score_fees(self) -> float:
        assistant = self.scenario.assistant
        return assistant.price * self.outcome.tasks.production if assistant else 0.0

    @cached_property
    def reviews(self) -> float:
        """How many tasks the expert checked, averaged over resamples."""
        if self.scenario.review is None:
            return 0.0
        return float(np.isfinite(self.labelling.verdicts).sum(axis=1).mean())

    @property
    def review_fees(self) -> float:
        return self.reviews * self.scenario.review.price if self.scenario.review else 0.0

    def cost(self, scores: Scores) -> float:
        """The spend, plus the price of the time and of errors at these rates."""
        positives = int(self.labelling.truth.sum())
        negatives = len(self.labelling.truth) - positives
        misses = positives * scores["miss_rate"] if positives else 0.0
        false_alarms = negatives * scores["false_alarm_rate"] if negatives else 0.0
        costs = self.scenario.costs
        return costs.total(self.spend, self.outcome.hours, costs.of_errors(misses, false_alarms))


class Labelling:
    """One table of simulated judgments, ready to be labelled at any crowd size."""

    def __init__(
        self,
        scenario: Scenario,
        table: pd.DataFrame,
        tasks: TaskSet,
        draws: Draws,
        answered_only: bool = False,
    ) -> None:
        self.scenario, self.tasks, self.draws = scenario, tasks, draws
        # A learner leaves tasks out on purpose.
        answered_only |= scenario.active is not None
        if answered_only:
            table = table.copy(deep=False)
            table.attrs.pop("unanswered", None)
        self.log = index_log(table)
        self.by_count = scenario.contest.routing in ("open", "fixed")
        """Whether tasks are labelled from `labels.votes` answers, rather than from all they got."""
        self.answers = self.log.answers
        names = self.log.task_names.to_numpy()
        self.listed = names[names < tasks.production]
        """The production tasks that have an answer or a score. They come first in `answers`."""
        self.answered = self.listed[self.answers.votes[: len(self.listed)] > 0]
        self.scored = self.answered if answered_only else np.arange(tasks.production)
        self.truth = tasks.truth[self.scored]
        self.notes: list[str] = []
        self._labelled: dict[tuple[str, Crowds], np.ndarray] = {}
        self._verdicts: dict[Crowds, np.ndarray] = {}

    @cached_property
    def crowds(self) -> Crowds:
        return self.crowds_of(self.answers)

    def crowds_of(self, answers: Answers) -> Crowds:
        if not self.by_count or not len(self.answered):
            return everyone(answers)

        def tickets(count: int, *purpose: str) -> np.ndarray:
            shape = (count, self.scenario.labels.resamples)
            return self.draws.stream("resample", *purpose).integers(
                2**32, size=shape, dtype=np.uint32
            )

        groups = self.scenario.crowd.items()
        newcomers = max(self.log.worker_names.max() + 1 - self.scenario.people, 0)
        own = [tickets(group.count, "group", name) for name, group in groups]
        people = np.concatenate([*own, tickets(newcomers, "newcomers")])
        tasks = tickets(len(self.tasks), "task")[self.log.task_names]
        return resample(answers, self.scenario.labels.votes, tasks, people[self.log.worker_names])

    @cached_property
    def smaller_crowds(self) -> dict[int, Crowds]:
        """By size, from the smallest: each is nested in the next."""
        sizes = crowd_sizes(self.scenario)[:-1] if self.by_count else []
        return {size: self.crowds.first(size) for size in sizes}

    def probabilities(
        self, method: str, crowds: Crowds, answers: Answers | None = None
    ) -> np.ndarray:
        """Resamples x production tasks, with the expert's verdicts in place of the crowd's."""
        probability = self._by_crowd(method, crowds, answers)
        if self.scenario.review is None:
            return probability
        verdicts = self._verdicts_on(crowds, answers)
        return np.where(np.isnan(verdicts), probability, verdicts)

    def by_size(self, method: str) -> dict[int, np.ndarray]:
        """The `probabilities` of the smaller crowds."""
        smaller = list(self.smaller_crowds.values())
        for name in {method, "pooled"} if self.scenario.review else {method}:
            nested = METHODS[name].nested
            if (
                nested
                and smaller
                and len(self.answered)
                and (name, smaller[0]) not in self._labelled
            ):
                for crowds, found in zip(smaller, nested(self.answers, smaller), strict=True):
                    self._labelled[name, crowds] = self._on_production(found, self.listed)
        return {size: self.probabilities(method, one) for size, one in self.smaller_crowds.items()}

    @property
    def verdicts(self) -> np.ndarray:
        """Resamples x production tasks: what the expert says, or NaN."""
        return self._verdicts_on(self.crowds, None)

    def _verdicts_on(self, crowds: Crowds, answers: Answers | None) -> np.ndarray:
        if crowds not in self._verdicts:
            methods = "pooled", deciding_method(self.scenario)
            belief, probability = (self._by_crowd(name, crowds, answers) for name in methods)
            truth = self.tasks.truth[: self.tasks.production]
            self._verdicts[crowds] = expert_verdicts(
                self.scenario, belief, probability, truth, self.draws
            )
        return self._verdicts[crowds]

    def _by_crowd(self, method: str, crowds: Crowds, answers: Answers | None) -> np.ndarray:
        if (method, crowds) in self._labelled:
            return self._labelled[method, crowds]
        if not len(self.answered):
            return np.zeros((1, self.tasks.production))
        answers, labelled, voters = answers or self.answers, self.listed, crowds
        if len(self.answered) < len(labelled) and not METHODS[method].uses_scores:
            heard, labelled = self.answers.votes > 0, self.answered
            answers = answers.of_tasks(heard)
            voters = Crowds(crowds.rows, offsets(crowds.votes[heard]))
        estimate = METHODS[method].estimate(answers, voters)
        if crowds is self.crowds:
            self.notes += estimate.notes
        self._labelled[method, crowds] = self._on_production(estimate.probability, labelled)
        return self._labelled[method, crowds]

    def _on_production(self, probability: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """A task that a method cannot label stays at 0: a miss."""
        on_production = np.zeros((len(probability), self.tasks.production))
        on_production[:, labelled] = probability[:, : len(labelled)]
        return on_production

    def threshold_of(self, probability: np.ndarray) -> float:
        """The scenario's, as far as `labels.flagged_share` lowers it."""
        scenario = self.scenario
        share, scored = scenario.labels.flagged_share, probability[..., self.scored]
        return float(lowered(scenario.threshold, share, scored))

    def scores(self, probability: np.ndarray, threshold: float | None = None) -> Scores:
        """Averaged over resamples."""
        return self.scores_of_each([probability], threshold)[0]

    def scores_of_each(
        self, probabilities: list[np.ndarray], threshold: float | None = None
    ) -> list[Scores]:
        if self.scenario.labels.flagged_share and threshold is None:
            return [self.scores(one, self.threshold_of(one)) for one in probabilities]
        rows = np.concatenate(probabilities)[:, self.scored]
        by_row = score_rows(rows, self.truth, threshold or self.scenario.threshold)
        means = np.reshape(list(by_row.values()), (len(by_row), len(probabilities), -1)).mean(
            axis=2
        )
        return [dict(zip(by_row, one, strict=True)) for one in means.T.tolist()]

    def judgments_per_task(self, crowds: Crowds) -> float:
        return float(crowds.votes[: len(self.listed)].sum() / len(self.scored))

    def individuals(self) -> Iterator[Record]:
        """Each person's scores on production tasks, averaged over people."""
        answers = self.answers
        rows = slice(answers.starts[len(self.listed)])
        worker, truth = (
            answers.worker[rows].astype(np.intp),
            self.log.truth.repeat(answers.votes)[rows],
        )
        given = {"mean": answers.value}
        if answers.slider:
            given["worker-llo"] = recalibrate_workers(answers).probability
        for method, values in given.items():
            by_person = score_groups(
                values[rows], truth, worker, answers.workers, self.scenario.threshold
            )
            for metric, scores in by_person.items():
                known = scores[~np.isnan(scores)]
                yield Record(
                    "individual", method, metric, float(known.mean()) if len(known) else np.nan
                )
            yield from calibration_records("individual", method, values[rows], truth)


def calibration_records(
    stage: str, method: str, probability: np.ndarray, truth: np.ndarray
) -> Iterator[Record]:
    for metric, by_bin in calibration_curve(probability, truth)._asdict().items():
        for number, value in enumerate(by_bin.tolist(), 1):
            yield Record(stage, method, metric, value, "calibration", number)
