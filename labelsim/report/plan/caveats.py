"""What a reader must know before acting on a plan."""

from collections.abc import Iterator

from labelsim.planner.result import PlanTables
from labelsim.report.numerals import amount
from labelsim.report.run.caveats import unchecked
from labelsim.scenarios.sweeps import swept_keys

FEW_POSITIVES = 10
NEARLY_ALL = 0.9


def caveats(plan: PlanTables) -> Iterator[str]:
    given, policy, means = plan.given, plan.policy, plan.chosen.mean()
    costs, limits = given.costs, given.plan
    if means["false_alarm_rate"] > NEARLY_ALL:
        yield (
            "The plan labels nearly every task positive, which needs no crowd. Nothing better was "
            "found at these prices and limits: loosen them, lower plan.assurance, add an "
            "expert with [review], or fit a larger pilot."
        )
    if given.sweep:
        yield (
            f"The sweep over {', '.join(swept_keys(given))} was not applied: as given means the "
            "scenario without it. List the choices to search under [plan]."
        )
    if given.model is not None:
        yield "The plan prices errors in the crowd's labels, not those of a model trained on them."
    if (positives := means["positives"]) < FEW_POSITIVES:
        yield (
            f"A contest has only {positives:.0f} positives, so each miss swings its rates. "
            "Set tasks.count to the size of the stream that you will label."
        )
    yield (
        f"The plan counts on {max(given.people, means['people']):,.0f} people, the first "
        f"{given.people:,} arriving over {given.contest.hours:g} h, and asks up to "
        f"{plan.scenario.labels.votes} of them about one task. If you have fewer, set the crowd's "
        f"{'count, max_answers and replaced' if means['people'] > given.people else 'count'}. Its "
        "hours follow from these guesses, and are no forecast."
    )
    unlabelled = positives * costs.miss
    if limits.max_miss_rate is None and unlabelled < means["cost"]:
        yield (
            f"At these prices no contest pays: missing every positive would cost only "
            f"{amount(unlabelled)}. Set costs.miss to what a miss costs you, or plan.max_miss_rate."
        )
    needed = means["gold_positives"]
    had = plan.baseline["gold_positives"].mean()
    if needed > had and not costs.gold_positive and limits.max_gold_positives is None:
        yield (
            f"The plan needs {needed:,.0f} positive gold tasks, and the scenario has {had:,.0f}. "
            "They are taken as free: set costs.gold_positive or plan.max_gold_positives if not."
        )
    paid, purse = means["prizes"], sum(given.contest.prizes)
    if paid < 0.8 * purse:
        yield (
            f"The plan pays only {amount(paid)} of the {amount(purse)} in prizes, because few "
            "people earn a rank; the model's people work no less for that. If every prize must be "
            "paid, set contest.min_trials = 0."
        )
    if plan.at_most_effort:
        key = "plan.confidences and plan.votes" if policy.adaptive else "plan.votes"
        yield f"The plan buys the most answers that were searched; widen {key} to try more."
    if beyond := list(unchecked(plan.scenario)):
        yield (
            "Outside the range that was checked against people, so treat as extrapolation: "
            f"{'; '.join(beyond)}."
        )
