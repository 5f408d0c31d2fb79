"""Simulate crowd labelling of rare events, and label real logs with the same code."""

from importlib import import_module
from typing import TYPE_CHECKING

# Imported on first use, so that `labelsim --help` does not wait for NumPy.
_HOMES = {
    "load_scenario": "engine.loading",
    "simulate": "engine.scoring",
    "run": "workflows.run",
    "read_log": "logs.reading",
    "write_log": "logs.writing",
    "aggregate": "workflows.aggregate",
    "analyse": "workflows.aggregate",
    "next_batch": "workflows.next.step",
    "draw_audit": "workflows.audit",
    "score_audit": "workflows.audit",
    "certificate": "workflows.audit",
    "fit": "workflows.fit.twin",
    "fit_twin": "workflows.fit.twin",
    "plan": "workflows.plan",
    "train": "workflows.train",
    "train_simulated": "workflows.train",
    "load_model": "workflows.train",
    "learning_curves": "workflows.learning_curves",
    "power": "workflows.power",
    "reproduce": "papers.reproduce",
    "register_annotator": "engine.plugins",
    "register_classifier": "engine.plugins",
    "register_method": "engine.plugins",
    "register_router": "engine.plugins",
    "InputError": "logs.errors",
    "ScenarioError": "scenarios.errors",
}

if TYPE_CHECKING:
    from labelsim.engine.loading import load_scenario as load_scenario
    from labelsim.engine.plugins import register_annotator as register_annotator
    from labelsim.engine.plugins import register_classifier as register_classifier
    from labelsim.engine.plugins import register_method as register_method
    from labelsim.engine.plugins import register_router as register_router
    from labelsim.engine.scoring import simulate as simulate
    from labelsim.logs.errors import InputError as InputError
    from labelsim.logs.reading import read_log as read_log
    from labelsim.logs.writing import write_log as write_log
    from labelsim.papers.reproduce import reproduce as reproduce
    from labelsim.scenarios.errors import ScenarioError as ScenarioError
    from labelsim.workflows.aggregate import aggregate as aggregate
    from labelsim.workflows.aggregate import analyse as analyse
    from labelsim.workflows.audit import certificate as certificate
    from labelsim.workflows.audit import draw_audit as draw_audit
    from labelsim.workflows.audit import score_audit as score_audit
    from labelsim.workflows.fit.twin import fit as fit
    from labelsim.workflows.fit.twin import fit_twin as fit_twin
    from labelsim.workflows.learning_curves import learning_curves as learning_curves
    from labelsim.workflows.next.step import next_batch as next_batch
    from labelsim.workflows.plan import plan as plan
    from labelsim.workflows.power import power as power
    from labelsim.workflows.run import run as run
    from labelsim.workflows.train import load_model as load_model
    from labelsim.workflows.train import train as train
    from labelsim.workflows.train import train_simulated as train_simulated
else:
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'labelsim' has no attribute {name!r}")
        return getattr(import_module(f"labelsim.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
