"""What a plan rests on that no pilot has measured, and the pilots that would."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from labelsim.planner.pilots import ProposedPilot
from labelsim.planner.result import PlanTables
from labelsim.planner.sensitivity import SensitivityCheck
from labelsim.report import names
from labelsim.report.numerals import amount
from labelsim.report.plan.instructions import describe_lever

FEW_CONTESTS = 20


def assumptions(plan: PlanTables) -> Iterator[str]:
    """A paragraph for each choice that rests on undetermined parameters, and for each pilot."""
    source = "The pilot could not determine"
    if "undetermined" not in plan.given.model_fields_set:
        source = "The default crowd, which was fitted to another task, supplies"

    def lever_of(check: SensitivityCheck) -> str:
        return check.parameter.lever(plan.policy)

    for lever, own in groupby(sorted(plan.checks, key=lever_of), lever_of):
        tests = list(own)
        keys = dict.fromkeys(check.parameter.key for check in tests)
        them = "any one" if len(keys) > 1 else "it"
        outcome = f"It stands if {them} is halved or doubled."
        if (fewest := min(len(check.outcomes) for check in tests)) < FEW_CONTESTS:
            outcome += f" Tests of as few as {fewest} contests find only large effects."
        if failed := [failure(plan, check) for check in tests if not check.survives]:
            outcome = " ".join(failed) + " It stands in the other tests." * (
                len(failed) < len(tests)
            )
        yield (
            f"{source} the {names.joined(map(names.keyed, keys))}, on which the choice of "
            f"{describe_lever(plan.policy, lever)} rests. {outcome}"
        )
    if zeros := [names.keyed(one.key) for one in plan.parameters if not one.value]:
        yield f"Also undetermined, but zero and so neither halved nor doubled: {', '.join(zeros)}."
    yield from map(_pilot, plan.proposed)


def failure(plan: PlanTables, check: SensitivityCheck) -> str:
    said = []
    if check.breaks_limits:
        said.append(f"the limits hold in {check.outcomes['limits_held'].mean():.0%} of contests")
    if check.better is not None:
        better = describe_lever(check.better, check.parameter.lever(plan.policy))
        said.append(f"{better} saves {amount(check.saving)}")
    change = "halved" if check.factor < 1 else "doubled"
    return f"With the {names.title(check.parameter.key)} {change}, {' and '.join(said)}."


def _pilot(pilot: ProposedPilot) -> str:
    design = pilot.design
    measured = names.joined(dict.fromkeys(names.title(one.key) for one in pilot.parameters))
    power = ", which finds the assumed gap in their miss rates four times in five" * pilot.sized
    return (
        f"To measure the {measured}, run a two-arm pilot (pilots/{design.name}.toml): "
        f"{design.description}. In each arm {pilot.scenario.people} people answer "
        f"{pilot.trials} tasks whose truth you know{power}. The answers cost "
        f"{amount(pilot.spend)}. {design.afterwards}"
    )


def robustness(plan: PlanTables) -> pd.DataFrame:
    """The plan as written, with each undetermined parameter halved and doubled."""
    means = ["miss_rate", "false_alarm_rate", "spend", "cost", "limits_held"]
    tested = ["parameter", "factor", "value", "recommendation", "survives", "better", "saving"]
    rows = [
        [
            *(check.parameter.key, check.factor, check.parameter.times(check.factor)),
            *(describe_lever(plan.policy, lever), check.survives),
            describe_lever(check.better, lever) if check.better else "",
            *(check.saving, *check.outcomes[means].mean(), len(check.outcomes)),
        ]
        for check in plan.checks
        for lever in [check.parameter.lever(plan.policy)]
    ]
    return pd.DataFrame(rows, columns=[*tested, *means, "contests"])
