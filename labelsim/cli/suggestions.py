"""The next commands that several commands suggest."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelsim.cli.printing import Command, unused
from labelsim.scenarios.errors import ScenarioError

if TYPE_CHECKING:
    import pandas as pd

    from labelsim.scenarios.schema import Scenario

USUAL_AUDIT = 300


def audit(labels: "pd.DataFrame", path: Path, options: Sequence[str] = ()) -> Iterator[Command]:
    """Nothing, if every label is a known truth."""
    if tasks := int((labels["source"] == "crowd").sum()) if "source" in labels else len(labels):
        sample = unused(path.parent / "sample.csv")
        words = ["audit", "draw", path, "--size", min(tasks, USUAL_AUDIT), "--out", sample]
        what = "one class" if labels.columns.str.startswith("p_").any() else "the labels"
        yield Command(f"Next, to certify {what}, draw tasks for an expert", [*words, *options])


def can_plan(scenario: "Scenario") -> bool:
    from labelsim.workflows.plan import MAX_TASKS, refuse_unplannable

    try:
        refuse_unplannable(scenario)
    except ScenarioError:
        return False
    return (scenario.tasks.count or 0) <= MAX_TASKS


def positive_words(options: Mapping[str, Any]) -> list[str]:
    """So that an expert may write the log's classes. In labels, 1 and 0 need no such help."""
    from labelsim.logs.class_spellings import are_yes_or_no, class_key

    names = options.get("positive", ())
    return positive_options([name for name in names if not are_yes_or_no([class_key(name)])])


def positive_options(names: Sequence[object]) -> list[str]:
    return [word for name in names for word in ("--positive", str(name))]
