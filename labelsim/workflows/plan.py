"""From a scenario to a plan, and its files."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from labelsim.analysis.metrics import decide
from labelsim.engine.contests import build_tasks
from labelsim.engine.loading import (
    ScenarioSource,
    arm_scenario,
    as_scenario,
    blamed_on,
    file_or_name,
)
from labelsim.engine.orders import Order
from labelsim.engine.runner import Runner
from labelsim.engine.scoring import ScoredContest, applicable_methods
from labelsim.logs.errors import InputError
from labelsim.logs.exporting import write_csv
from labelsim.logs.files import write_text
from labelsim.planner.finals import FRONTIER_STEPS, Finals, candidates_of
from labelsim.planner.pilots import pilots_for
from labelsim.planner.result import PlanTables
from labelsim.planner.search import cheapest, search, search_contests
from labelsim.planner.sensitivity import (
    bears_on,
    offers,
    sensitivity_checks,
    undetermined_parameters,
)
from labelsim.planner.space import Policy, branches
from labelsim.planner.trials import limits_of, order_of, play, reseeded, under_rule
from labelsim.progress import Progress
from labelsim.report.plan.assumptions import assumptions, robustness
from labelsim.report.plan.caveats import caveats
from labelsim.report.plan.decision import decision
from labelsim.report.plan.findings import outcomes
from labelsim.report.plan.instructions import changes, instructions
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.files import scenario_text
from labelsim.scenarios.schema import Scenario
from labelsim.sim.tasks import positives_among
from labelsim.workflows.audit import draw_audit
from labelsim.workflows.reported import Reported
from labelsim.workflows.studies import open_study, scenario_inputs

if TYPE_CHECKING:
    from labelsim.report.page import Report

MAX_TASKS = 200_000
MOST_CONTESTS, FEWEST_CONTESTS, SHORT_STREAM = 400, 36, 800
FEWEST_FRESH = 20
SCORES_AS_TASKS = 12_000
"""Weighing a model's scores while a contest runs takes as long as so many more tasks would."""
_TABLES = ("summary", "frontier", "candidates", "robustness", "experiment")
_FILES = ("recommended.toml", "recommendation.txt", "report.html", *(f"{t}.csv" for t in _TABLES))
# A user gets one set of labels from a contest, and its luck is part of what a limit must bear.
_ONE_CROWD = {"labels.resamples": 1, "labels.sizes": None}


class Plan(PlanTables, Reported):
    """A plan's tables, with the sentences, figures and page that are made from them."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """The plan as written, with each undetermined parameter halved and doubled."""
        return robustness(self)

    @cached_property
    def findings(self) -> list[str]:
        return [decision(self), " ".join(instructions(self)), *outcomes(self), *assumptions(self)]

    @cached_property
    def caveats(self) -> list[str]:
        return list(caveats(self))

    def _report(self) -> "Report":
        from labelsim.report.plan.page import plan_report

        return plan_report(self, self.findings, self.caveats)


def plan(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Plan:
    """Find the policy with the least total cost that keeps the `[plan]` limits.

    Writes its files into `out` if that is given, and continues from there after an interruption.
    The keywords are those of `run`.

    >>> choices = {"contests": 40, "routings": ["fixed"], "votes": [3, 9], "methods": ["mean"]}
    >>> found = labelsim.plan("plan", overrides={"plan": choices, "tasks.count": 200})
    >>> judgments = labelsim.simulate(found.scenario)
    """
    given = as_scenario(scenario, overrides)
    inputs = scenario_inputs(scenario, given)
    with open_study(
        "plan", out, _FILES, inputs, jobs=jobs, scheduler=scheduler, force=force, progress=progress
    ) as (runner, folder):
        with blamed_on(file_or_name(scenario)):
            found = _plan(given, runner)
        if folder is not None:
            _write(found, folder)
    return found


def _plan(given: Scenario, runner: Runner) -> Plan:
    base = arm_scenario(given, _ONE_CROWD)
    refuse_unplannable(base)
    undetermined, tasks = undetermined_parameters(base), _tasks(base)
    space = branches(base, tasks)
    work = tasks + SCORES_AS_TASKS * (base.assistant is not None)
    contests = base.plan.contests or _usual_contests(work)
    fresh = reseeded(base, "fresh")
    finals = Finals(fresh, runner, max(contests // (2 if limits_of(base) else 4), FEWEST_FRESH))
    runner.expected = search_contests(contests) + 2 * finals.contests
    runner.expected += (len(FRONTIER_STEPS) + len(space)) * finals.glance + contests // 3 * bool(
        undetermined
    )

    regions = search(reseeded(base, "search"), space, runner, contests)
    finals.enter(regions)
    if price := base.plan.audit_price:
        # Where no audit can certify the labels, the expert would have to make them all.
        sizes = zip(finals.played, _audit_sizes(finals, [*finals.played]), strict=True)
        finals.extra_cost = {one: price * (size or tasks) for one, size in sizes}
    policy = finals.winner()

    settings, without_pilot = policy.settings, None
    if policy.pilot and base.plan.max_miss_rate is not None:
        settings["pilot.flagged_without"], without_pilot = finals.without_pilot(policy)

    [as_given] = play(runner, [order_of(fresh, {}, range(finals.contests))])
    method = int(as_given["cost"].mean(axis=0).argmin())
    parameters = [one for one in undetermined if bears_on(base, policy, one)]
    checks = sensitivity_checks(fresh, space, policy, parameters, runner, contests // 3)
    [home] = (branch for branch in space if branch.holds(policy))
    offered = offers(finals, home, policy)
    pilots = pilots_for(base, [*(offer.parameter for offer in offered), *parameters], runner)
    [audit_size] = _audit_sizes(finals, [policy])
    runner.finish()

    name = f"{given.name}: the plan" if given.name else "The plan"
    efforts = home.ladders[policy.effort]
    return Plan(
        scenario=arm_scenario(fresh, settings | {"name": name, "replicates": finals.contests}),
        given=given,
        policy=policy,
        finalists=finals.played,
        baseline=under_rule(as_given, method),
        baseline_method=applicable_methods(base)[method],
        forecasts=candidates_of(regions),
        unlimited=cheapest(pd.concat(one.forecast(one.tried, -np.inf) for one in regions)),
        policies=sum(map(len, space)),
        at_most_effort=efforts[0] < efforts[-1] == getattr(policy, policy.effort),
        without_pilot=without_pilot,
        audit_size=audit_size,
        parameters=parameters,
        checks=checks,
        offers=offered,
        proposed=pilots,
    )


def _audit_sizes(finals: Finals, policies: list[Policy]) -> list[int | None]:
    if not finals.scenario.plan.miss_rate_to_certify:
        return [None] * len(policies)
    arms = (arm_scenario(finals.scenario, policy.settings) for policy in policies)
    orders = [Order(arm, range(1), _audit_size) for arm in arms]
    return [next(sizes) for sizes in finals.runner.play(orders)]


def _audit_size(scenario: Scenario, replicate: int) -> int | None:
    """What `audit draw` would ask for on one contest's labels."""
    contest = ScoredContest(scenario, replicate)
    probability = contest.probabilities(contest.methods[0])[0]
    label = decide(probability, contest.labelling.threshold_of(probability)).astype(int)
    labels = pd.DataFrame({"task": range(len(label)), "probability": probability, "label": label})
    if scenario.review is not None:
        labels["source"] = np.where(np.isnan(contest.labelling.verdicts[0]), "crowd", "review")
    try:
        return len(draw_audit(labels, max_miss_rate=scenario.plan.miss_rate_to_certify))
    except InputError:
        return None


def refuse_unplannable(scenario: Scenario) -> None:
    if scenario.steered:
        key = "[active]" if scenario.active is not None else "display.hide"
        raise ScenarioError(
            f"{key}: a plan labels every task and shows all of it; remove this to plan, or compare "
            "such policies with `labelsim run`"
        )
    if any(block.prevalence is not None for block in scenario.contest.blocks):
        raise ScenarioError(
            "contest.blocks: a block with a prevalence of its own is a laboratory design, which "
            "cannot be planned; remove it"
        )
    count, prevalence = scenario.tasks.count, scenario.tasks.prevalence
    if count and prevalence and not positives_among(count, prevalence):
        raise ScenarioError(
            f"{count:,} tasks at a prevalence of {prevalence:g} hold no positive; set tasks.count "
            "to the size of the stream that you will label"
        )
    if scenario.plan.audit_price and not scenario.plan.miss_rate_to_certify:
        raise ScenarioError(
            "plan.audit_price needs a miss rate to certify; set plan.audit_miss_rate"
        )
    if not applicable_methods(scenario):
        raise ScenarioError("labels.methods all need a slider, but answers are yes/no; add 'mean'")


def _tasks(scenario: Scenario) -> int:
    tasks = scenario.tasks.count or build_tasks(scenario, Draws(scenario.seed)).production
    if tasks > MAX_TASKS:
        raise ScenarioError(
            f"a plan plays hundreds of contests, so it takes at most {MAX_TASKS:,} tasks; "
            "plan for a part of the stream: lower tasks.count, and the budget in proportion"
        )
    return tasks


def _usual_contests(tasks: int) -> int:
    """A longer stream takes longer to play, and its rates vary less."""
    return int(
        np.clip(MOST_CONTESTS * (SHORT_STREAM / tasks) ** 0.75, FEWEST_CONTESTS, MOST_CONTESTS)
    )


def _write(found: Plan, folder: Path) -> None:
    write_text(scenario_text(found.scenario), folder / "recommended.toml")
    changed = (
        f"{setting} ({name}: was {was})" for name, _, was, setting in changes(found).to_numpy()
    )
    settings = "\n  ".join(["The settings that differ from the scenario:", *changed])
    text = "\n\n".join([*found.findings, *found.caveats, settings])
    write_text(f"{text}\n", folder / "recommendation.txt")
    for name in _TABLES:
        write_csv(getattr(found, name), folder / f"{name}.csv")
    for name, pilot in found.pilots.items():
        write_text(scenario_text(pilot), folder / "pilots" / f"{name}.toml")
    found.report.write(folder / "report.html", folder / "figures")
