"""A user's own annotators, methods, routing policies and classifiers."""

from typing import Any

from labelsim.agents import ANNOTATORS
from labelsim.agents.protocol import Annotators
from labelsim.analysis.active.classifiers import CLASSIFIERS
from labelsim.analysis.methods import METHODS
from labelsim.analysis.methods.protocol import Method
from labelsim.scenarios.registry import REGISTERED
from labelsim.sim.routing import ROUTERS, RouterFactory


def register_annotator(name: str, model: type[Annotators]) -> None:
    """Let a crowd group name this class as its `model`; see docs/how-to/extend.md.

    >>> from examples.custom_annotator import Wary
    >>> labelsim.register_annotator("wary", Wary)
    """
    ANNOTATORS.register(name, model)


def register_method(name: str, method: Method) -> None:
    """Let `labels.methods` and `aggregate` name this way of turning answers into labels.

    >>> import numpy as np
    >>> from labelsim.analysis.methods.protocol import Estimate, each_crowd
    >>> def share_of_yes(answers):
    ...     return Estimate(np.bincount(answers.task, answers.value > 0.5) / answers.votes)
    >>> labelsim.register_method("share-of-yes", each_crowd(share_of_yes))
    """
    METHODS.register(name, method)


def register_router(name: str, router: RouterFactory) -> None:
    """Let `contest.routing` name this class; see docs/how-to/extend.md.

    >>> from examples.custom_router import BestOfThree
    >>> labelsim.register_router("best-of-three", BestOfThree)
    """
    ROUTERS.register(name, router)


def register_classifier(name: str, classifier: Any) -> None:
    """Let `active.classifier` name this unfitted scikit-learn classifier.

    >>> from sklearn.ensemble import ExtraTreesClassifier
    >>> labelsim.register_classifier("trees", ExtraTreesClassifier(20))
    """
    CLASSIFIERS.register(name, classifier)


def registered() -> dict[str, dict[str, Any]]:
    """What was registered from Python, which another process must be sent."""
    return {group: dict(members) for group, members in REGISTERED.items() if members}


def adopt(members: dict[str, dict[str, Any]]) -> None:
    for group, named in members.items():
        REGISTERED[group].update(named)
