"""What a reader must know before acting on a plan."""

from collections.abc import Iterator

from labelsim.planner.result import PlanTables
from labelsim.report.names import joined, keyed
from labelsim.report.numerals import amount, count_of
from labelsim.report.plan.assumptions import failure
from labelsim.report.plan.findings import limits_missed
from labelsim.report.plan.instructions import borrowed
from labelsim.report.run.caveats import extrapolation, simulated
from labelsim.scenarios.sweeps import swept_keys

FEW_POSITIVES = 10
NEARLY_ALL = 0.9


def caveats(plan: PlanTables) -> Iterator[str]:
    """The gravest first."""
    given, policy, means = plan.given, plan.policy, plan.chosen.mean()
    costs, limits, positives = given.costs, given.plan, means["positives"]
    if not plan.limits_met:
        yield limits_missed(plan)
    if means["false_alarm_rate"] > NEARLY_ALL:
        yield (
            "The plan labels nearly every task positive, which needs no crowd. Nothing better was "
            "found at these prices and limits: loosen them, ask that they hold less often "
            "(plan.assurance), add an expert (review.price), or fit a larger pilot."
        )
    if limits.max_miss_rate is None and (unlabelled := positives * costs.miss) < means["cost"]:
        yield (
            f"At these prices no contest pays: missing every positive would cost only "
            f"{amount(unlabelled)}. Give the true {keyed('costs.miss')}, or the "
            f"{keyed('plan.max_miss_rate')}."
        )
    if positives < FEW_POSITIVES:
        yield (
            f"A contest has only {count_of(positives, 'positive')}, so each miss swings its rates. "
            f"Give the {keyed('tasks.count')} that you will really label."
        )
    if given.uncertainty and given.undetermined and given.pilot is None:
        yield (
            "The twin records no gold, so errors that the whole crowd shares could not be seen, "
            "and the misses may be far above the forecast. Fit it with the truth of 100 tasks."
        )
    for check in [check for check in plan.checks if not check.survives][:1]:
        yield f"The plan rests on a guess that no pilot has measured. {failure(plan, check)}"
    yield from borrowed(plan)
    yield from extrapolation([plan.scenario])
    yield simulated(given)
    yield (
        f"The plan counts on {max(given.people, means['people']):,.0f} people, the first "
        f"{given.people:,} arriving over {given.contest.hours:g} h, and asks up to "
        f"{plan.scenario.labels.votes} of them about one task. If you have fewer, set the crowd's "
        f"{'count, max_answers and replaced' if means['people'] > given.people else 'count'}. Its "
        "hours follow from these guesses, and are no forecast."
    )
    needed, had = means["gold_positives"], plan.baseline["gold_positives"].mean()
    if needed > had and not costs.gold_positive and limits.max_gold_positives is None:
        yield (
            f"The plan needs {needed:,.0f} positive gold tasks, and the scenario has {had:,.0f}. "
            "They are taken as free. If they are not, give their price (costs.gold_positive) or "
            "how many exist (plan.max_gold_positives)."
        )
    paid, purse = means["prizes"], sum(given.contest.prizes)
    if paid < 0.8 * purse:
        yield (
            f"The plan pays only {amount(paid)} of the {amount(purse)} in prizes, because few "
            "people earn a rank; simulated people work no less for that. If every prize must be "
            f"paid, set the {keyed('contest.min_trials')} to 0."
        )
    if plan.at_most_effort:
        wider = joined(map(keyed, ["plan.confidences"] * policy.adaptive + ["plan.votes"]))
        yield f"The plan buys the most answers that were searched. Widen the {wider}."
    if given.sweep:
        yield (
            f"The sweep over the {joined(map(keyed, swept_keys(given)))} was not applied: as given "
            "means the scenario without it. List the choices to search under [plan]."
        )
    if given.model is not None:
        yield "The plan prices errors in the crowd's labels, not those of a model trained on them."
