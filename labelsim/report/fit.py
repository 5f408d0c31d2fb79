"""A twin in sentences and short tables."""

from collections.abc import Iterable, Iterator

import pandas as pd

from labelsim.logs.cells import counted
from labelsim.notes import Caveat
from labelsim.report import names
from labelsim.report.decision import Decision
from labelsim.scenarios.schema import Scenario

_MISSES, _FALSE_ALARMS = "one answer: miss rate", "one answer: false-alarm rate"
_SAYS_YES = "share of answers that say yes"


def decision(twin: Scenario, comparison: pd.DataFrame) -> str:
    measures = comparison.set_index("measure")
    rates = 100 * measures[["twin", "log"]]
    if {_MISSES, _FALSE_ALARMS} <= set(rates.index):
        own, real = (
            f"{rates.at[_MISSES, whose]:.0f} of 100 positives and flags "
            f"{rates.at[_FALSE_ALARMS, whose]:.0f} of 100 negatives"
            for whose in rates
        )
        habit = f"One of them misses about {own}; in the log, one misses {real}."
    else:
        habit = "They say yes to {:.0f} of 100 tasks, and the log's people to {:.0f}.".format(
            *rates.loc[_SAYS_YES]
        )
    match = ""
    if "low" in measures:
        like = measures["log"].between(measures["low"], measures["high"])
        match = f" and matches the log on {like.sum()} of {counted(len(like), 'measure')}"
    return Decision(f"The twin has {twin.people:,} simulated people{match}.", habit)


def caveats(notes: Iterable[str], defaults: pd.DataFrame) -> list[str]:
    """The gravest first."""
    usual = "The twin holds only for tasks and people like the pilot's."
    if len(defaults):
        usual = (
            f"The log could not determine {counted(len(defaults), 'setting')}, listed below, so a "
            "forecast that turns on them rests on the default crowd."
        )
    return [*(note for note in notes if isinstance(note, Caveat)), usual]


def estimates_table(estimates: pd.DataFrame) -> pd.DataFrame:
    def row(key: str, estimate: float, low: float, high: float) -> list[str]:
        values = [names.value_name(key, _rounded(value)) for value in (estimate, low, high)]
        return [names.title(key), values[0], "" if pd.isna(low) else " to ".join(values[1:]), key]

    rows = (row(*one) for one in estimates[["key", "estimate", "low", "high"]].to_numpy())
    return pd.DataFrame(rows, columns=["setting", "fitted", "95% interval", "key"])


def undetermined(defaults: pd.DataFrame) -> Iterator[str]:
    for reason, rows in defaults.groupby("reason", sort=False):
        yield f"Left at the default ({reason}): {names.joined(map(names.keyed, rows['key']))}."


def _rounded(value: float) -> float:
    return value if float(value).is_integer() else float(f"{value:.3g}")
