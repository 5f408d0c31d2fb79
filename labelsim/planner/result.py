"""A finished plan, as tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.intervals import rate_interval
from labelsim.analysis.power import smallest_experiment
from labelsim.engine.results import summarise
from labelsim.planner.finals import undominated
from labelsim.planner.pilots import ProposedPilot
from labelsim.planner.sensitivity import Offer, Parameter, SensitivityCheck
from labelsim.planner.space import KEYS, Policy
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario

RECOMMENDED, AS_GIVEN = "recommended", "as given"
METRICS = [
    *("miss_rate", "false_alarm_rate", "judgments_per_task", "hours"),
    *("spend", "error_cost", "cost", "limits_held"),
]


@dataclass(frozen=True, repr=False, eq=False)
class PlanTables:
    scenario: Scenario
    """The recommendation, or the nearest plan. Running it gives the figures in `summary`."""
    given: Scenario
    policy: Policy
    finalists: dict[Policy, pd.DataFrame]
    """The fresh contests of that policy and its rivals."""
    baseline: pd.DataFrame
    """Those of the scenario as given, under its cheapest method."""
    baseline_method: str
    forecasts: pd.DataFrame
    unlimited: pd.Series
    """The forecast of the cheapest policy that the search played, whatever the limits."""
    policies: int
    """How many the space holds."""
    at_most_effort: bool
    without_pilot: pd.DataFrame | None
    """The plan's fresh contests if the pilot's answers were lost, with the share to flag then."""
    audit_size: int | None
    """The checks that would certify the wanted miss rate. None if none is wanted, or possible."""
    parameters: list[Parameter]
    """The undetermined ones that bear on the plan."""
    checks: list[SensitivityCheck]
    offers: list[Offer]
    proposed: list[ProposedPilot]

    @property
    def chosen(self) -> pd.DataFrame:
        return self.finalists[self.policy]

    @property
    def limits_met(self) -> bool:
        return bool(self.chosen["limits_held"].mean() >= self.given.plan.assurance)

    @property
    def settings(self) -> dict[str, Any]:
        """The dotted keys that the plan decides."""
        return self.policy.settings

    @cached_property
    def contests(self) -> pd.DataFrame:
        """One row per fresh contest, for the recommendation and for the scenario as given."""
        tables = {RECOMMENDED: self.chosen[METRICS], AS_GIVEN: self.baseline[METRICS]}
        return pd.concat(tables, names=["plan", "replicate"]).reset_index()

    def column(self, plan: str, metric: str) -> np.ndarray:
        return self.contests.loc[self.contests["plan"] == plan, metric].to_numpy()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Per plan and metric: the mean, its 95% interval, and where 90% of contests fall."""
        methods = {RECOMMENDED: self.policy.method or "", AS_GIVEN: self.baseline_method}
        table = summarise(
            {
                (plan, method, metric): self.column(plan, metric)
                for plan, method in methods.items()
                for metric in METRICS
            }
        ).rename(columns={"stage": "plan"})
        held = table["metric"] == "limits_held"
        counts = table.loc[held, "mean"] * table.loc[held, "n"], table.loc[held, "n"]
        table.loc[held, ["low", "high"]] = np.transpose(rate_interval(*counts))
        table.loc[held, ["run_low", "run_high"]] = np.nan
        return table

    @cached_property
    def frontier(self) -> pd.DataFrame:
        """The least price of errors found at each level of spend, scored on fresh contests."""
        means = pd.DataFrame(
            own[METRICS].mean().to_dict() | {"contests": len(own), RECOMMENDED: one == self.policy}
            for one, own in self.finalists.items()
        )
        table = _levers(list(self.finalists)).join(means)
        table["efficient"] = undominated(table["spend"].to_numpy(), table["error_cost"].to_numpy())
        shown = table[table["efficient"] | table[RECOMMENDED]]
        return shown.sort_values("spend", ignore_index=True)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every policy that the search played, with the figures that it forecast, best first."""
        return _levers(list(self.forecasts["policy"])).join(self.forecasts[[*METRICS, "contests"]])

    @property
    def pilots(self) -> dict[str, Scenario]:
        """The two-arm pilots that would measure what the plan assumes, ready to run."""
        return {pilot.design.name: pilot.scenario for pilot in self.proposed}

    @cached_property
    def experiment(self) -> pd.DataFrame:
        """The contests per arm in which a real trial would tell the plan from the given one."""
        rows = []
        for metric in ("cost", "miss_rate", "false_alarm_rate"):
            given, ours = self.column(AS_GIVEN, metric), self.column(RECOMMENDED, metric)
            if not np.isnan(ours - given).all():
                stream = Draws(self.given.seed).stream("power")
                size = smallest_experiment(given, ours, 0.8, 0.05, stream)
                rows.append((metric, np.nanmean(ours - given), *size))
        table = pd.DataFrame(rows, columns=["metric", "difference", "per_arm", "power"])
        return table.astype({"per_arm": "Int64"})


def _levers(policies: list[Policy]) -> pd.DataFrame:
    """A column for each key that applies to the scenario."""
    table = pd.DataFrame(policies, columns=Policy._fields)[[*KEYS, "score", "method"]]
    optional = ("pilot", "score", "show", "reviews", "flagged")
    absent = [lever for lever in optional if table[lever].isna().all()]
    numbers: dict[str, Any] = dict.fromkeys(
        ("gold_prevalence", "confidence", "centre", "best_share"), float
    )
    numbers["gold_count"] = "Int64"
    return table.drop(columns=absent).astype(numbers).rename(columns=KEYS)
