"""Aggregation methods: from answers to a probability per task."""

from labelsim.analysis.methods.protocol import Method
from labelsim.scenarios.registry import Registry

METHODS: Registry[Method] = Registry(
    "method",
    "labelsim.methods",
    {
        "mean": "labelsim.analysis.methods.averages:MEAN",
        "crowd-llo": "labelsim.analysis.methods.averages:CROWD_LLO",
        "worker-llo": "labelsim.analysis.methods.averages:WORKER_LLO",
        "worker-crowd-llo": "labelsim.analysis.methods.averages:WORKER_CROWD_LLO",
        "dawid-skene": "labelsim.analysis.methods.dawid_skene:DAWID_SKENE",
        "pooled": "labelsim.analysis.methods.pooled:POOLED",
    },
)
