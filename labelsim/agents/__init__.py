"""Simulated annotators."""

from labelsim.agents.protocol import Annotators
from labelsim.scenarios.registry import Registry

ANNOTATORS: Registry[type[Annotators]] = Registry(
    "annotator model",
    "labelsim.annotators",
    {
        "signal-detection": "labelsim.agents.signal_detection:SignalDetection",
        "guesser": "labelsim.agents.guesser:Guessers",
        "take-the-best": "labelsim.agents.heuristics:TakeTheBest",
        "frugal-tree": "labelsim.agents.heuristics:FrugalTree",
        "tallying": "labelsim.agents.heuristics:Tallying",
    },
)
