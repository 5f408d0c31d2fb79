"""Simulate crowd labelling of rare events, and label real logs with the same code."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `labelsim --help` does not wait for NumPy.
_HOMES = {
    "load_scenario": "study.loading",
    "simulate": "study.contests",
    "run": "study.runs.running",
    "read_log": "logs.reading",
    "write_log": "logs.writing",
    "aggregate": "study.real.aggregating",
    "analyse": "study.real.aggregating",
    "fit": "study.twin",
    "fit_twin": "study.twin",
    "plan": "study.planner",
    "train": "study.networks.training",
    "train_simulated": "study.networks.training",
    "load_model": "study.networks.training",
    "learning_curves": "study.active.learning",
    "power": "study.experiments",
    "reproduce": "study.reproduce.papers",
    "register_annotator": "study.plugins",
    "register_classifier": "analysis.active.classifiers",
    "register_method": "study.plugins",
    "register_router": "study.plugins",
    "InputError": "logs.errors",
    "ScenarioError": "scenarios.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'labelsim' has no attribute {name!r}")
    return getattr(import_module(f"labelsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
