import numpy as np
import pytest
from scipy.special import softmax

from labelsim.analysis.methods import dawid_skene as module
from labelsim.crowd.answers import UNKNOWN, index_log


def plain_dawid_skene(answers, rounds):
    """The textbook steps on a dense tasks x workers x answers array."""
    given = np.zeros((answers.tasks, answers.workers, 2))
    given[answers.task, answers.worker, answers.value.astype(int)] = 1
    gold = answers.gold_truth != UNKNOWN
    posterior = given.sum(axis=1) / given.sum(axis=(1, 2))[:, None]
    for _ in range(rounds):
        posterior[gold] = np.eye(2)[answers.gold_truth[gold]]
        prior = posterior[~gold].sum(axis=0) + 0.5
        table = np.einsum("tc,twa->cwa", posterior, given) + module.SMOOTHING
        table /= table.sum(axis=2, keepdims=True)
        posterior = softmax(np.einsum("twa,cwa->tc", given, np.log(table)) + np.log(prior), axis=1)
    return posterior[:, 1]


@pytest.mark.parametrize(
    "shape",
    [
        {"gold": 0, "tasks": 3000},
        {"gold": 60, "tasks": 3000},
        {"tasks": 20, "gold": 10, "workers": 900, "votes": 900},
    ],
)
def test_agrees_with_the_textbook_steps(make_log, shape, monkeypatch):
    answers = index_log(make_log(**shape)).answers
    expected = plain_dawid_skene(answers, module.ROUNDS)
    assert np.abs(module.dawid_skene(answers).probability - expected).mean() < 0.01
    monkeypatch.setattr(module, "TOLERANCE", -np.inf)
    assert module.dawid_skene(answers).probability == pytest.approx(expected, abs=1e-9)


def test_says_that_it_rounds_sliders(make_log):
    log = make_log(slider=True)
    slider = module.dawid_skene(index_log(log).answers)
    binary = module.dawid_skene(index_log(log.drop(columns="probability")).answers)
    assert (slider.probability == binary.probability).all()
    assert slider.notes and not binary.notes
