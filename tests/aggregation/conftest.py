import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


def simulated_log(
    seed=0,
    tasks=300,
    prevalence=0.2,
    votes=5,
    gold=100,
    gold_votes=None,
    workers=30,
    sensitivity=(0.8, 2.8),
    bias=0.0,
    shared=0.2,
    guessers=0,
    slider=False,
):
    """Signal detection, written apart from the simulator. Gold is balanced; guessers come first."""
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(gold) % 2, np.arange(tasks) < round(prevalence * tasks)]
    signal = truth - 0.5 + shared * random.normal(size=len(truth))
    skill = random.uniform(*sensitivity, workers) * (np.arange(workers) >= guessers)
    leaning = bias + random.normal(0, 0.3, workers)
    counts = np.r_[np.full(gold, gold_votes or votes), np.full(tasks, votes)]
    people = random.random((len(truth), workers)).argsort(axis=1)
    task, place = np.nonzero(np.arange(workers) < counts[:, None])
    worker = people[task, place]
    margin = skill[worker] * signal[task] + random.normal(size=len(task)) - leaning[worker]
    log = pd.DataFrame({"task": task, "worker": worker, "label": 1 * (margin > 0)})
    if slider:
        gain = random.uniform(0.3, 3, workers)[worker]
        log["probability"] = expit(gain * margin + 1.5 * (margin > 0))
    return log.assign(truth=truth[task], gold=task < gold)


@pytest.fixture(scope="session")
def make_log():
    return simulated_log
