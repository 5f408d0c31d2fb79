"""From a log to its twin, with the estimates and defaults behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsim.crowd.answers import UNKNOWN, IndexedLog, index_log
from labelsim.engine.loading import load_scenario
from labelsim.logs.options import of_two_classes
from labelsim.logs.reading import read_log
from labelsim.logs.sources import Sources, as_list
from labelsim.notes import Caveat
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.fit.behaviour import compare
from labelsim.workflows.fit.crowd import fit_crowd
from labelsim.workflows.fit.operation import (
    CARELESS,
    GROUP,
    operation,
    people_needed,
    prevalence,
    production_tasks,
)
from labelsim.workflows.fit.pilot import Pilot, sample_pilot

_PACE = ("seconds", "seconds_spread", "speedup", "practised_after")


@dataclass(frozen=True, repr=False, eq=False)
class Twin:
    scenario: Scenario
    estimates: pd.DataFrame
    """`key` and `estimate`, with a 95% interval from `low` to `high` unless it is a plain count."""
    defaults: pd.DataFrame
    """The `key`s that the log could not determine, each with its `default` and the `reason`."""
    notes: tuple[str, ...]
    log: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Twin of a log of {len(self.log):,} answers>"

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Each `measure` of the `log` and the `twin`; 90% of contests are in `low` to `high`."""
        return compare(self.log, self.scenario)


def fit(log: Sources, **read_options: Any) -> Scenario:
    """Fit a scenario to a log, given as a path or a DataFrame. Keywords go to `read_log`.

    `fit_twin` also gives the estimates' intervals, and sets the twin's behaviour beside the log's.

    >>> scenario = labelsim.fit("examples/pilot.csv", positive="blast")
    >>> judgments = labelsim.simulate(scenario)
    """
    return fit_twin(log, **read_options).scenario


def fit_twin(log: Sources, **read_options: Any) -> Twin:
    """Fit as `fit` does, and say how far the result can be trusted.

    >>> twin = labelsim.fit_twin("examples/pilot.csv", positive="blast")
    >>> estimates, not_determined = twin.estimates, twin.defaults
    """
    read_options.setdefault("revised", True)
    table = read_log(log, **of_two_classes(read_options))
    pilot = sample_pilot(table, index_log(table), Draws(seed=1))
    crowd = fit_crowd(pilot, people_needed(pilot.log))
    counted, departures = operation(pilot, crowd.guessers)

    plausible = _as_settings(crowd.plausible, pilot.log)
    counted = {key: _rounded(value) for key, value in counted.items()}
    lacking = {f"{GROUP}.{key}": why for key, why in crowd.lacking.items() if key != "overlap"} | {
        key: "too few durations, or no order" if "duration" in table else "no `duration` column"
        for key in (f"{GROUP}.{name}" for name in _PACE)
        if key not in counted
    }
    uncertain = plausible.loc[:, plausible.nunique() > 1]
    first = as_list(log)[0]
    scenario = load_scenario(
        Scenario(),
        {
            "name": f"Twin of {'a log' if isinstance(first, pd.DataFrame) else Path(first).name}",
            **counted,
            **plausible.loc[0],
            "uncertainty": uncertain.to_dict("records"),
            # A plan halves and doubles these, which it cannot do to a trial's number.
            "undetermined": [key for key in lacking if key != f"{GROUP}.practised_after"],
        },
    )
    group = scenario.crowd["people"].model_dump()
    defaults = [(key, group[key.rpartition(".")[2]], why) for key, why in lacking.items()]
    return Twin(
        scenario,
        _estimates(_as_settings(crowd.intervals, pilot.log), counted),
        pd.DataFrame(defaults, columns=["key", "default", "reason"]),
        (*table.attrs["notes"], *_on_truth(pilot.log), *_on_size(pilot, lacking), *departures),
        table,
    )


def _rounded(value: Any) -> Any:
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _as_settings(fitted: pd.DataFrame, log: IndexedLog) -> pd.DataFrame:
    settings = fitted.drop(columns="prevalence").add_prefix(f"{GROUP}.")
    elsewhere = {"yes_rate": CARELESS, "overlap": "assistant"}
    settings = settings.rename(
        columns={f"{GROUP}.{key}": f"{table}.{key}" for key, table in elsewhere.items()}
    )
    settings["tasks.prevalence"] = prevalence(log, fitted["prevalence"])
    return settings.map(_rounded)


def _estimates(intervals: pd.DataFrame, counted: dict[str, Any]) -> pd.DataFrame:
    fitted = intervals.T
    fitted.loc[fitted["low"] == fitted["high"], ["low", "high"]] = np.nan
    shown = [
        *("tasks.count", "labels.votes"),
        *("gold.count", "gold.prevalence", "gold.share"),
        *(f"{GROUP}.{key}" for key in ("count", "trials", "trials_spread", "max_answers", *_PACE)),
        *("assistant.auc", "assistant.bias"),
        f"{CARELESS}.count",
    ]
    plain = pd.Series({key: counted[key] for key in shown if key in counted}, dtype=float)
    return pd.concat([fitted, plain.to_frame("estimate")]).rename_axis("key").reset_index()


def _on_truth(log: IndexedLog) -> Iterator[str]:
    unknown, production = np.count_nonzero(log.truth == UNKNOWN), production_tasks(log)
    if unknown == len(log.truth):
        yield Caveat(
            "No task has a truth, so the classes were inferred from the answers. Errors that the "
            "whole crowd shares cannot be seen, so a forecast may be far outside its interval. "
            "Give the truth of 100 tasks or so."
        )
    elif unknown:
        yield (
            f"{unknown:,} of {len(log.truth):,} tasks have no truth, "
            "so their classes and the prevalence were inferred from the answers."
        )
    elif len(np.unique(log.truth[production])) == 1:
        yield "The stream has one class only; set its share of positives (tasks.prevalence)."
    if (log.answers.gold_truth[production] != UNKNOWN).any():
        every = "Nearly every" if unknown else "Every"
        yield f"{every} task has a truth, so the twin takes them all as its production stream."


def _on_size(pilot: Pilot, lacking: dict[str, str]) -> list[str]:
    if f"{GROUP}.sensitivity" in lacking:
        return [Caveat("The log says too little, so the twin is mostly the default crowd.")]
    if len(pilot.rows) < len(pilot.table):
        return [f"The annotators were fitted to a sample of {len(pilot.rows):,} answers."]
    return []
