"""What a reader must know before trusting a run."""

from collections.abc import Iterator

from labelsim.engine.results import RunTables
from labelsim.engine.scoring import applicable_methods
from labelsim.report.names import joined, keyed, keyed_method
from labelsim.report.run.ranking import ranking
from labelsim.scenarios.schema import Scenario
from labelsim.sim.tasks import positives_among

# Where the model has been set against real people.
FEEDBACK_RANGE = (0.08, 0.8)
TOLD_RANGE = (0.1, 0.9)
STREAM_RANGE = (0.014, 0.9)
MISS_WEIGHT_RANGE = (0.5, 2.0)
LONGEST_CHECKED_TRIALS = 1200
MANY_MISSED = 0.25
SHORT_OF_ANSWERS = 0.8
"""Of the answers that were wanted."""
OLD_PEOPLE = (
    "This file has the people of labelsim 0.1, whose reaction to feedback is less like real "
    "people's. For today's, start it with the line format = 2, or fit its log again."
)


def caveats(results: RunTables) -> list[str]:
    """The gravest first."""
    return list(_caveats(results, [arm.scenario for arm in results.arms]))


def _caveats(results: RunTables, scenarios: list[Scenario]) -> Iterator[str]:
    streams = {(s.tasks.count, s.tasks.prevalence) for s in scenarios}
    for count, prevalence in sorted(one for one in streams if None not in one):
        if count and prevalence and not positives_among(count, prevalence):
            yield (
                f"{count:,} tasks at a prevalence of {100 * prevalence:g}% hold no positive, so "
                "nothing can be missed and the costs mislead. Use more tasks (tasks.count)."
            )
    yield from _shortfall(results)
    if results.scenario.replicates == 1:
        yield f"This is one contest, so it may be luck. Play more {keyed('replicates')}."
    yield from _unpriced(results)
    yield from extrapolation(scenarios)
    yield simulated(results.scenario)
    if results.scenario.format == 1:
        yield OLD_PEOPLE
    if any(s.active is not None and s.active.strategy != "random" for s in scenarios):
        yield (
            "A learner asks about harder tasks than gold, so methods that recalibrate on gold can "
            "be far off on them. Judge those options by their models."
        )
    if any(scenario.assistant is not None for scenario in scenarios):
        yield (
            "The assistant's scores are simulated: normal within each class, and as good on gold "
            "as on the stream. No forecast of a real model's worth has been checked."
        )
    if any((s.contest.routing, s.costs.paid_answers) == ("open", "used") for s in scenarios):
        yield (
            "Under open routing people give more answers than are used. So that answers have a "
            "price, spend counts only those used, with their share of gold. To count every "
            'answer, set the answers that are paid (costs.paid_answers) to "all".'
        )
    left_out = dict.fromkeys(
        keyed_method(method)
        for scenario in scenarios
        for method in scenario.labels.methods
        if method not in applicable_methods(scenario)
    )
    if left_out:
        yield f"With yes/no answers, methods that need a slider are left out: {joined(left_out)}."


def simulated(scenario: Scenario) -> str:
    if scenario.uncertainty:
        return (
            "These people are simulated from a fit to your pilot. The counts hold only if the real "
            "job has tasks and people like the pilot's."
        )
    return (
        "These people are simulated, so your own crowd's counts will differ. To simulate yours, "
        "give a pilot's answers to `labelsim fit`."
    )


def extrapolation(scenarios: list[Scenario]) -> Iterator[str]:
    if beyond := dict.fromkeys(reason for scenario in scenarios for reason in unchecked(scenario)):
        yield (
            "Treat these counts as a guess. The simulation has not been checked against real "
            f"people for {', or for '.join(beyond)}."
        )


def unchecked(scenario: Scenario) -> Iterator[str]:
    blocks, groups = scenario.contest.blocks, scenario.crowd.values()
    for group in groups:
        if group.model != "signal-detection":
            yield f"the {group.model} annotator model"
    if all(group.model != "signal-detection" for group in groups):
        return
    rules, stream = scenario.contest, [scenario.tasks.prevalence, *(b.prevalence for b in blocks)]
    stream += scenario.tasks.periods
    by_block = {block.feedback for block in blocks}
    taught = [*stream] if scenario.tasks.feedback or "all" in by_block else []
    if scenario.deals_gold and (scenario.gold.feedback or by_block & {"gold", "all"}):
        taught += [scenario.gold.prevalence, *(block.gold_prevalence for block in blocks)]
    told = [rules.told] + [
        scenario.tasks.prevalence if block.prevalence is None else block.prevalence
        for block in blocks
        if block.announce
    ]
    for what, values, (low, high) in (
        ("feedback at a prevalence", taught, FEEDBACK_RANGE),
        ("an announced prevalence", told, TOLD_RANGE),
        ("a production prevalence", stream, STREAM_RANGE),
    ):
        if _beyond(values, (low, high)):
            yield f"{what} outside {100 * low:g}% to {100 * high:g}%"
    if _beyond([rules.miss_weight, *(block.miss_weight for block in blocks)], MISS_WEIGHT_RANGE):
        yield "a miss weight outside {:g} to {:g}".format(*MISS_WEIGHT_RANGE)
    if taught and any(block.feedback or block.gold_share is not None for block in blocks):
        yield "how fast feedback's effect fades between blocks"
    if any((group.model_extra or {}).get("fatigue") for group in groups):
        yield "people who tire"
    if any(group.trials > LONGEST_CHECKED_TRIALS for group in groups):
        yield f"more than {LONGEST_CHECKED_TRIALS:,} trials a person"


def contest_notes(results: RunTables) -> list[str]:
    """One example of each kind of note that contests made, and how many made it."""
    total = len(results.arms) * results.scenario.replicates
    return [
        f"In {count:,} of {total:,} contests, for example: {note}"
        for note, count in results.note_counts
    ]


def _unpriced(results: RunTables) -> Iterator[str]:
    if results.scenario.active is not None or (ranked := ranking(results)).empty:
        return
    best, misses = results.arms[ranked.index[0][0]].scenario, ranked["miss_rate"].iloc[0]
    if (
        misses > MANY_MISSED
        and best.costs.miss == best.costs.false_alarm
        and not best.labels.threshold
    ):
        yield (
            f"A miss is priced no higher than a false alarm, so it pays to miss {misses:.0%} of "
            f"the positives. If misses matter more, set the {keyed('costs.miss')}."
        )


def _shortfall(results: RunTables) -> Iterator[str]:
    where = "in some options " * (len(results.arms) > 1)
    for (arm, _), got in ranking(results).get("judgments_per_task", {}).items():
        scenario = results.arms[arm].scenario
        wanted = scenario.labels.votes
        if scenario.contest.routing in ("open", "fixed") and got < SHORT_OF_ANSWERS * wanted:
            yield (
                f"The crowd is too small or too slow: {where}"
                f"a task got only {got:.1f} of the {wanted} answers wanted, and one with no answer "
                "counts as negative. Add people (the crowd's count), or time."
            )
            return


def _beyond(values: list[float | None], limits: tuple[float, float]) -> bool:
    return any(value is not None and not limits[0] <= value <= limits[1] for value in values)
