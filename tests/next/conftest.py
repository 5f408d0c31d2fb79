import numpy as np
import pandas as pd
import pytest

import labelsim


class World:
    """Tasks, gold and simulated people who are right so often, each answering a task once."""

    def __init__(self, tasks=300, gold=60, people=15, right=0.85, prevalence=0.2, seed=0):
        self.random = np.random.default_rng(seed)
        names = pd.Index([f"t{n:04}" for n in self.random.permutation(tasks + gold)], name="task")
        positive = np.append(np.arange(tasks) < tasks * prevalence, np.arange(gold) % 2)
        self.truth = pd.Series(positive, names, name="truth")
        self.tasks, self.gold = list(names[:tasks]), self.truth[tasks:].reset_index()
        self.right = pd.Series(right, [f"w{n}" for n in range(people)])
        self.rows, self.met = [], set()

    @property
    def log(self):
        return pd.DataFrame(self.rows, columns=["task", "worker", "label"])

    def answer(self, tasks, times=1):
        for task, count in zip(tasks, np.broadcast_to(times, len(tasks)), strict=True):
            people = self.random.permutation(len(self.right))
            free = [w for w in self.right.index[people].tolist() if (task, w) not in self.met]
            for worker in free[:count]:
                wrong = self.random.random() > self.right[worker]
                self.rows.append((task, worker, int(self.truth[task] ^ wrong)))
                self.met.add((task, worker))
        return self.log

    def step(self, plan, **options):
        options = {"tasks": self.tasks, "gold": self.gold if len(self.gold) else None} | options
        return labelsim.next_batch(self.log, plan=plan, **options)

    def run(self, plan, **options):
        """Steps until done, with an expert who never errs. Returns every step."""
        steps, reviewed = [], []
        while len(steps) < 40:
            reviews = self.truth[reviewed] if reviewed else None
            steps.append(step := self.step(plan, reviews=reviews, **options))
            if step.done:
                return steps
            self.answer(step.batch["task"], step.batch["answers_wanted"])
            reviewed += step.tasks.query("action == 'review'")["task"].tolist()
        pytest.fail("the plan never ended")


@pytest.fixture(scope="session")
def world():
    return World


@pytest.fixture(scope="session")
def plan():
    def load(settings=None):
        usual = {"sweep": {}, "contest.response": "binary", "contest.prizes": []}
        usual |= {"gold.share": 0.15, "gold.prevalence": 0.5, "adaptive.best_share": 1.0}
        return labelsim.load_scenario("adaptive", usual | (settings or {}))

    return load
