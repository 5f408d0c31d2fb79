"""What a reader must know before trusting a run."""

from collections import Counter
from collections.abc import Iterator

from labelsim.engine.results import RunTables
from labelsim.engine.scoring import applicable_methods
from labelsim.scenarios.schema import Scenario
from labelsim.sim.tasks import positives_among

# Where docs/reproduce.md sets the model against real people.
FEEDBACK_RANGE = (0.08, 0.8)
TOLD_RANGE = (0.1, 0.9)
STREAM_RANGE = (0.014, 0.9)
MISS_WEIGHT_RANGE = (0.5, 2.0)
LONGEST_CHECKED_TRIALS = 1200
OLD_PEOPLE = (
    "This scenario is format 1, so it has the people of labelsim 0.1, who answer feedback less as "
    "real ones do. For today's, start the file with `format = 2`, or fit its log again."
)


def caveats(results: RunTables) -> list[str]:
    """Methods left out, and settings beyond those at which the model was checked against people."""
    scenarios = [arm.scenario for arm in results.arms]
    said = []
    left_out = Counter(
        method
        for scenario in scenarios
        for method in scenario.labels.methods
        if method not in applicable_methods(scenario)
    )
    if left_out:
        said.append(
            f"Left out where answers are yes/no, because a slider is needed: {', '.join(left_out)}."
        )
    if any(s.active is not None and s.active.strategy != "random" for s in scenarios):
        said.append(
            "A learner's queries are harder than gold, so the LLO methods, which calibrate on "
            "gold, can be far off on them. Judge those arms by their models."
        )
    if results.scenario.format == 1:
        said.append(OLD_PEOPLE)
    if any(scenario.assistant is not None for scenario in scenarios):
        said.append(
            "The model's scores are simulated: normal within each class, and as good on gold as "
            "on the stream. No forecast of a real model's worth has been checked."
        )
    if any((s.contest.routing, s.costs.paid_answers) == ("open", "used") for s in scenarios):
        said.append(
            "Under open routing people give more answers than labels.votes uses. So that votes "
            "have a price, spend counts only those used, with their share of gold; set "
            'costs.paid_answers = "all" to count every answer.'
        )
    streams = {(s.tasks.count, s.tasks.prevalence) for s in scenarios}
    for count, prevalence in sorted(one for one in streams if None not in one):
        if count and prevalence and not positives_among(count, prevalence):
            said.append(
                f"{count:,} tasks at a prevalence of {prevalence:g} hold no positive, so nothing "
                "can be missed and the costs mislead. Raise tasks.count."
            )
    if beyond := dict.fromkeys(reason for scenario in scenarios for reason in unchecked(scenario)):
        said.append(
            "Outside the range that was checked against people, so treat as extrapolation: "
            f"{'; '.join(beyond)}."
        )
    return said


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
            yield f"{what} not within {100 * low:g}% to {100 * high:g}%"
    if _beyond([rules.miss_weight, *(block.miss_weight for block in blocks)], MISS_WEIGHT_RANGE):
        yield "a miss weight not within {:g} to {:g}".format(*MISS_WEIGHT_RANGE)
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
        f"In {count} of {total} contests, for example: {note}"
        for note, count in results.note_counts
    ]


def _beyond(values: list[float | None], limits: tuple[float, float]) -> bool:
    return any(value is not None and not limits[0] <= value <= limits[1] for value in values)
