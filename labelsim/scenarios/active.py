"""The `[display]` and `[active]` tables."""

from typing import Literal

from pydantic import Field

from labelsim.scenarios.section import Section


class Display(Section):
    """Which of a table task's attributes annotators are shown."""

    hide: Literal["none", "dropout", "random", "auto"] = "none"
    """`dropout`: those nearest their medians. `random`: any. `auto`: those that people read
    first, to learn their order of cues and train on what it implies; it needs `[active]`."""
    limit: int = Field(2, ge=0, le=10_000)
    """The most attributes that `dropout` hides, and the number that `random` hides. Both always
    leave one in view."""
    threshold: float = Field(0.3, ge=0, le=0.5)
    """`dropout` hides an attribute only if its chance of misleading is above this."""
    deviations: Literal["standard", "raw", "rank"] = "standard"
    """How `dropout` measures distance from the median: in standard deviations, in the column's own
    units, or in ranks."""
    both_zero: Literal["hide", "show"] = "hide"
    """What `dropout` does when every attribute is at its median, where its formula is 0/0."""


class Active(Section):
    """Present: a learner chooses which tasks are labelled."""

    strategy: Literal["entropy", "density", "random"] = "entropy"
    """Query the least certain task, weigh that by how typical the task is, or query any."""
    classifier: str = "logistic"
    """`logistic`, `naive-bayes`, `random-forest`, `svm`, or a registered classifier."""
    method: str | None = None
    """The aggregation that labels the queries. Unset: the first of `labels.methods`."""
    first: int = Field(10, ge=1, le=10_000_000)
    """Tasks drawn at random before the first fit. More follow until both classes have appeared."""
    budget: int | None = Field(None, ge=2, le=10_000_000)
    """The most tasks to label, the first ones included. Unset: the whole pool."""
    batch: int = Field(1, ge=1, le=10_000_000)
    """Tasks queried between one retraining and the next."""
    retrain_seconds: float = Field(0.0, ge=0, le=1e7)
    """How long people wait while the model is retrained."""
    holdout: float = Field(0.0, ge=0, le=0.9)
    """The share of tasks that is never queried, and scores the model. 0: score it on all tasks."""
    similarity: Literal["inverse", "gaussian", "cosine"] = "inverse"
    """For `density`, on standardised attributes: 1 / (1 + distance), a Gaussian of the distance,
    or (1 + cosine) / 2."""
