"""The answers that a pilot left behind: to tasks of known truth, before the contest begins."""

import numpy as np
import pandas as pd

from labelsim.agents.protocol import NO_FEEDBACK, TRIAL
from labelsim.agents.tasks import TaskSet
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.people import Person

Pages = dict[int, np.ndarray]
"""By worker."""


def pilot_pages(scenario: Scenario, tasks: TaskSet, people: list[Person], draws: Draws) -> Pages:
    """The first comers share the answers by their stamina. Nobody is paid or ranked for them."""
    if (pilot := scenario.reused_pilot) is None:
        return {}
    trials = np.zeros(pilot.count * pilot.votes, TRIAL)
    trials["task"] = len(tasks) - pilot.count + np.arange(len(trials)) % pilot.count
    trials["noise"] = draws.stream("pilot").standard_normal(len(trials))
    trials["feedback"] = NO_FEEDBACK
    people, pages = people[: scenario.people], {}
    stamina = np.cumsum([person.stamina for person in people])
    ends = np.rint(len(trials) * stamina[:-1] / stamina[-1]).astype(int)
    for person, share in zip(people, np.split(trials, ends), strict=True):
        if len(page := share[: pilot.count]):
            page["opens_sitting"][0] = True
            person.annotators.answer(person.member, page)
            if scenario.contest.response == "binary":
                page["answer"] = page["answer"] > 0.5
            pages[person.worker] = page
    return pages


def with_pilot(table: pd.DataFrame, pages: Pages, tasks: TaskSet) -> pd.DataFrame:
    """A contest's judgment table, with the pilot's answers first and as gold."""
    if not pages:
        return table
    task, answer = (
        np.concatenate([page[name] for page in pages.values()]) for name in ("task", "answer")
    )
    columns = {
        "task": task,
        "worker": np.repeat(list(pages), [len(page) for page in pages.values()]),
        "label": answer > 0.5,
        "probability": answer,
        "truth": tasks.truth[task],
        "gold": np.ones(len(task), bool),
        "time": np.zeros(len(task)),
        "score": None if tasks.score is None else tasks.score[task],
        "shown": np.zeros(len(task), bool),
    }
    both = pd.DataFrame(
        {
            name: np.concatenate([values, table[name]], dtype=table[name].dtype)
            for name, values in columns.items()
            if name in table
        }
    )
    both.attrs = table.attrs
    return both
