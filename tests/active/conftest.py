import numpy as np
import pytest

from labelsim.agents.tasks import TaskSet


@pytest.fixture(scope="session")
def task_set():
    """Makes production tasks of a table's attributes and truth."""

    def make(cues, truth):
        cues, count = np.array(cues, float), len(truth)
        own = np.array(truth, np.int8), np.zeros(count), np.arange(count), np.zeros(count, np.int8)
        return TaskSet(count, 0, *own, cues, np.zeros(cues.shape, bool))

    return make
