"""The `[plan]` table."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from labelsim.scenarios.section import Amount, Section, Share

T = TypeVar("T")
Choices = Annotated[list[T], Field(min_length=1, max_length=50)]
Limit = Annotated[float, Field(ge=0, lt=1)]


class Planning(Section):
    """What `labelsim plan` must respect, and the choices that it may search."""

    budget: Amount | None = None
    """The most that a contest may spend on answers, gold, prizes, scores and reviews."""
    max_miss_rate: Limit | None = None
    """The highest share of positives that may be labelled negative, such as 0.05."""
    max_false_alarm_rate: Limit | None = None
    """The highest share of negatives that may be labelled positive."""
    assurance: float = Field(0.9, ge=0.5, le=0.99)
    """The share of contests in which all limits must hold together, which for a twin covers the
    doubt about its crowd too."""
    max_gold_positives: int | None = Field(None, ge=0)
    """How many positive gold tasks exist. A gold set that needs more is made smaller."""
    responses: Choices[Literal["probability", "binary"]] | None = None
    """The response modes to try. Unset: both, or the scenario's if its pilot had no slider."""
    feedback: Choices[bool] | None = None
    """Whether gold gives feedback. Unset: as in the scenario."""
    gold_prevalences: Choices[Share] | None = None
    """Unset: 0.2 to 0.8, and the scenario's own."""
    gold_shares: Choices[Annotated[float, Field(ge=0, le=0.95)]] | None = None
    """Unset: 0.02 to 0.5, the scenario's own, and 0 where a pilot's answers are reused."""
    gold_counts: Choices[Annotated[int, Field(ge=1, le=10_000_000)]] | None = None
    """Unset: 40 to 150 and the scenario's own; up to 600 if that is less or gold has a price."""
    routings: Choices[str] | None = None
    """Unset: `fixed`, `adaptive`, and the scenario's own unless that is `open`."""
    votes: Choices[Annotated[int, Field(ge=1, le=1000)]] | None = None
    """Answers per task; adaptive routing may buy up to the largest. Unset: 1 to 21."""
    confidences: Choices[Annotated[float, Field(gt=0.5, lt=1)]] | None = None
    """The confidences at which adaptive routing may stop. Unset: 0.6 to 0.999."""
    methods: Choices[str] | None = None
    """Unset: every built-in method, and those of `labels.methods`. Adaptive routing, reviews and
    a reused pilot take `pooled` if it is among them, and else the first."""
    thresholds: Choices[Annotated[float, Field(gt=0, lt=1)]] | None = None
    """Unset: a fine grid from 0.0001 to 0.9999. With a reused pilot and no limit on false alarms:
    that of `[costs]`, and `labels.flagged_share` is searched to keep a limit on misses."""
    best_shares: Choices[Annotated[float, Field(ge=0.01, le=1)]] | None = None
    """Values of `adaptive.best_share`, if your platform can pass over workers. Unset: 1, which
    asks everyone."""
    scores: Choices[bool] | None = None
    """Whether the assistant's scores are used. Unset: both if they have a price, else they are."""
    show: Choices[bool] | None = None
    """Whether people see the assistant's label. Unset: both, or as in the scenario if its pilot
    could not compare them."""
    reviews: Choices[Annotated[int, Field(ge=0, le=10_000_000)]] | None = None
    """The most tasks that the expert of `[review]` checks. Unset: from none to `review.budget`."""
    audit_miss_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The miss rate that a closing audit should certify. Unset: twice `max_miss_rate`, since
    an audit needs room above the true rate."""
    audit_price: Amount | None = None
    """Of one check in that audit. If set, the audit's price counts in choosing the plan."""
    contests: int | None = Field(None, ge=40, le=10_000)
    """The search plays twice so many, and every other stage scales with it. Unset: 400, falling
    to 36 for streams of many tasks."""

    @property
    def miss_rate_to_certify(self) -> float | None:
        limit = self.max_miss_rate
        return self.audit_miss_rate or (2 * limit if limit and limit < 0.5 else None)
