"""Setting up a learner and a display policy, and the shortest way to run them: a single oracle."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from labelsim.agents import ANNOTATORS
from labelsim.agents.protocol import NO_FEEDBACK, TRIAL, Cohort
from labelsim.agents.tasks import TaskSet
from labelsim.analysis.active.auto_display import AutoDisplay
from labelsim.analysis.active.classifiers import CLASSIFIERS
from labelsim.analysis.active.curve import Curve
from labelsim.analysis.active.display import standing_masks
from labelsim.analysis.active.features import leading_components, standardised
from labelsim.analysis.active.learner import Learner
from labelsim.analysis.metrics import decide
from labelsim.engine.tasks.images import image_features
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.overrides import overridden
from labelsim.scenarios.schema import Scenario
from labelsim.scenarios.validation import validated

IMAGE_COMPONENTS = 32


def apply_display(scenario: Scenario, tasks: TaskSet, draws: Draws) -> None:
    """Hide what the policy can decide before any label is bought, in gold tasks too."""
    if scenario.display.hide in ("dropout", "random"):
        assert tasks.cues is not None and tasks.hidden is not None
        tickets = draws.stream("display").random(tasks.cues.shape)
        tasks.hidden[:] = standing_masks(tasks.cues, scenario.display, tickets)


def start_curve(
    scenario: Scenario, tasks: TaskSet, draws: Draws, classifier: object = None
) -> Curve:
    """A new learner, inside the curve that scores it."""
    assert scenario.active is not None
    production, auto_display = slice(tasks.production), None
    if tasks.cues is None:
        seen = image_features(scenario, tasks, np.arange(tasks.production))
        features = leading_components(seen, IMAGE_COMPONENTS)
    else:
        features = standardised(tasks.cues[production])
        if scenario.display.hide == "auto":
            assert tasks.hidden is not None
            auto_display = AutoDisplay(tasks.cues[production], features, tasks.hidden)
    if classifier is None:
        classifier = CLASSIFIERS[scenario.active.classifier]
    learner = Learner(features, scenario.active, classifier, draws, auto_display)
    return Curve(learner, tasks.truth[production], tasks.hidden)


def ask_oracle(
    scenario: Scenario, tasks: TaskSet, draws: Draws, classifier: object = None
) -> Curve:
    """Active learning without a contest: the crowd's first member labels every query at once."""
    name, group = next(iter(scenario.crowd.items()))
    model = ANNOTATORS[group.model]
    oracle = model(model.Settings(**(group.model_extra or {})), Cohort(name, 1, tasks, draws))
    apply_display(scenario, tasks, draws)
    curve = start_curve(scenario, tasks, draws, classifier)
    learner, threshold = curve.learner, scenario.threshold
    trials = np.zeros(learner.budget, TRIAL)
    trials["feedback"] = NO_FEEDBACK
    task, noise, answer = trials["task"], trials["noise"], trials["answer"]
    task_noise = draws.stream("oracle").standard_normal(tasks.production)
    while len(rows := learner.query()):
        page = slice(learner.taught, learner.asked)
        task[page], noise[page] = rows, task_noise[rows]
        oracle.answer(0, trials[page])
        learner.labels[page] = decide(answer[page], threshold)
        learner.retrain()
        curve.mark()
    return curve


def oracle_scenario(settings: Mapping[str, Any]) -> Scenario:
    """Dotted keys set on a scenario whose crowd is one person, in the group `oracle`."""
    alone = {"active": {}, "labels": {"votes": 1}, "crowd": {"oracle": {"count": 1}}}
    return validated(Scenario, overridden(alone, settings))
