"""Which levers a pilot left untested."""

from labelsim.scenarios.schema import Scenario

MEASURED_BY = {
    "response": ("slider_gain",),
    "feedback": ("feedback_step", "learning_rate"),
    "show": ("suggestion_weight",),
}
"""The parameters that say what each lever does to people."""


def untested_levers(scenario: Scenario) -> dict[str, list[str]]:
    """Each lever with the keys that the scenario's log could not determine for it."""
    lacking = {
        lever: [key for key in scenario.undetermined if key.rpartition(".")[2] in names]
        for lever, names in MEASURED_BY.items()
    }
    return {lever: keys for lever, keys in lacking.items() if keys}
