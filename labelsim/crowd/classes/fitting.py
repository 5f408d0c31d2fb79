"""Learning workers, shares and scores together, and the probabilities that follow."""

import numpy as np

from labelsim.crowd.answers import UNKNOWN, Answers
from labelsim.crowd.classes import ambiguity
from labelsim.crowd.classes.cells import normalised, vote_shares, with_truths
from labelsim.crowd.classes.scores import ScoreFit
from labelsim.crowd.classes.workers import ConfusionFit

ROUNDS = 30
SETTLED = 0.003
"""Learning ends when a round moves less than this much of a typical task's belief."""
LONE_TASKS = 30
"""Where a lone answer disputes a score, either may be wrong. So such tasks teach the model's
confusions no more than this many of each class would."""
SCORE_WEIGHT = 0.7
"""Of a score beside many answers, since a model and people err on some of the same tasks."""


class JointFit:
    """Expectation-maximisation, in which a task is weighed by what the others have shown."""

    def __init__(self, answers: Answers, truth: np.ndarray) -> None:
        self.answers, self.truth, self.known = answers, truth, truth != UNKNOWN
        self.has_evidence = (answers.votes > 0) | answers.scored
        production = self.has_evidence & ~answers.gold
        self.stream = production if production.any() else self.has_evidence
        self.workers = ConfusionFit(answers)
        self.scores: ScoreFit | None = None
        self.belief = with_truths(vote_shares(answers), truth)
        self.shares = self._shares(self.stream)

    def learn(self) -> None:
        answers = self.answers
        # A lone answer that nothing checks could only repeat what is believed of its worker.
        checked = self.known | (answers.votes > 1)
        if (gold := self.known & answers.gold).any():
            # Gold speaks first, in case most workers agree on wrong answers.
            share = answers.votes[gold].sum() / len(answers.task)
            self._round(np.where(gold, 1, share * checked))
        self._settle(checked)
        if answers.score is not None and answers.scored.any():
            # Only now, or a useless model would share the blame for each dispute with the workers.
            self.scores = ScoreFit(answers.score, self.belief, self.shares)
            likelihood = self.workers.weigh()
            self._learn_scores(self.scores, likelihood, search=True)
            self._believe(likelihood)
            self._settle(checked | answers.scored)

    def prior(self) -> np.ndarray:
        """Tasks x classes, before the answers."""
        if self.scores is None:
            return np.broadcast_to(self.shares, self.belief.shape)
        return self.scores.prior(self.shares)

    def probability(self, correlation: float) -> tuple[np.ndarray, list[np.ndarray]]:
        """With its parts: the reading of errors as independent, the vote, and any score."""
        answers, shares = self.answers, self.shares
        # A model errs where people do, like one more of them, as far as it knows anything.
        opinions = answers.votes + self.score_skill() * answers.scored
        worth = ambiguity.worth(opinions, correlation)
        independent = normalised(self.workers.weigh(worth) * shares)
        vote = ambiguity.by_vote(self.workers.votes(shares), self.stream)
        vote[answers.votes == 0] = shares
        ambiguous = ambiguity.MOST_AMBIGUOUS * (1 - worth[:, None])
        probability = independent + ambiguous * (vote - independent)
        if self.scores is None:
            return probability, [independent, vote]
        weight = SCORE_WEIGHT + (1 - SCORE_WEIGHT) / answers.votes.clip(1).astype(np.float32)
        lift = (self.prior() / shares) ** weight[:, None]
        return normalised(probability * lift), [independent, vote, lift]

    def score_skill(self) -> float:
        """The share of the doubt about a task's class, by the Brier score, that a score removes."""
        if self.scores is None:
            return 0.0
        prior, by_luck = self.prior()[self.answers.scored], self.shares @ self.shares
        return float(max(np.vdot(prior, prior) / len(prior) - by_luck, 0) / (1 - by_luck))

    def _settle(self, counted: np.ndarray) -> None:
        for _ in range(ROUNDS):
            if self._round(counted) < SETTLED:
                break

    def _round(self, weight: np.ndarray) -> float:
        """Returns how far the belief moved."""
        before = self.belief
        counted = before if (weight == 1).all() else before * weight[:, None].astype(np.float32)
        self.workers.learn(counted)
        likelihood = self.workers.weigh()
        if self.scores is not None:
            self._learn_scores(self.scores, likelihood)
        self._believe(likelihood)
        sample = slice(None, None, len(before) // 10_000 + 1)
        return float(np.abs(self.belief[sample] - before[sample]).sum(axis=1).mean() / 2)

    def _believe(self, likelihood: np.ndarray) -> None:
        joint = likelihood * self.prior()
        if (gold := self.answers.gold & ~self.stream).any():
            # Where its truth is not used, gold still has shares of its own.
            joint[gold] *= self._shares(gold) / self.shares
        self.belief = with_truths(normalised(joint), self.truth)
        self.shares = self._shares(self.stream)

    def _shares(self, tasks: np.ndarray) -> np.ndarray:
        return normalised(tasks.astype(np.float32) @ self.belief + 1)

    def _learn_scores(self, scores: ScoreFit, likelihood: np.ndarray, search: bool = False) -> None:
        answers, known = self.answers, self.known
        weight = 1.0 * (self.stream & ((answers.votes > 0) | known))
        lone = (answers.votes == 1) & ~known
        weight[lone] *= min(LONE_TASKS * answers.classes / max(lone.sum(), 1), 1)
        # Gold counts as far as its classes are among the stream's.
        gold = known & ~self.stream
        gold_shares = np.bincount(self.truth[gold], minlength=answers.classes) / max(gold.sum(), 1)
        weight[gold] = np.minimum(self.shares[self.truth[gold]] / gold_shares[self.truth[gold]], 1)
        scores.learn(with_truths(likelihood.copy(), self.truth), weight, self.shares, search)
