"""One contest, from the first arrival to what came of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelsim.agents.tasks import TaskSet
from labelsim.collector import collecting_rarely
from labelsim.notes import Note
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.schema import Scenario
from labelsim.sim.feasibility import absent_classes
from labelsim.sim.leaderboard import Leaderboard
from labelsim.sim.open_contest import OpenContest
from labelsim.sim.people import HOUR, Person
from labelsim.sim.pilot import Pages
from labelsim.sim.routed_contest import RoutedContest
from labelsim.sim.routing import ROUTERS, RouterFactory
from labelsim.sim.state import ContestState

MANY_REPEATS = 0.25
"""Of the answers to gold. With fewer, people's memory of gold hardly moves an error rate."""


@dataclass(frozen=True)
class Outcome:
    table: pd.DataFrame
    """The judgment table: the answers that count."""
    tasks: TaskSet
    collected: int
    """Every answer given, including those left out of the table."""
    wages: float
    """The price of them all."""
    repeats: bool
    """Whether anyone may have answered a task twice."""
    hours: float
    """Until the last answer."""
    finished: bool
    """Whether the routing got all the answers that it wanted, and in time."""
    board: Leaderboard
    people: list[Person]
    notes: list[Note]
    pilot: Pages
    """The answers that were there before the contest, and are not in the table."""

    def leaderboard(self) -> pd.DataFrame:
        return self.board.table(self.people)


def play_contest(
    scenario: Scenario, tasks: TaskSet, draws: Draws, router: RouterFactory | None = None
) -> Outcome:
    """Play one contest of a resolved scenario. `router` replaces the one that it names."""
    rules = scenario.contest
    if router is None and rules.routing == "open":
        with collecting_rarely():
            state, unfinished = ContestState(scenario, tasks, draws), []
            OpenContest(state).play()
        counted = [one.trials >= rules.min_trials and not one.removed for one in state.people]
    else:
        state = ContestState(scenario, tasks, draws)
        unfinished = RoutedContest(state, draws, router or ROUTERS[rules.routing]).play()
        counted = [True] * len(state.people)
    people, ledger = state.people, state.ledger
    table = ledger.close(np.array(counted), state.programme)
    return Outcome(
        table=table,
        tasks=tasks,
        collected=ledger.rows,
        wages=sum(person.trials * person.price for person in people),
        repeats=bool(rules.blocks or state.dealer.repeats_gold.any()),
        hours=ledger.last_answer / HOUR,
        finished=not unfinished,
        board=state.board,
        people=people,
        notes=[*unfinished, *_remarks(state, table), *absent_classes(scenario, tasks)],
        pilot=state.pilot,
    )


def _remarks(state: ContestState, table: pd.DataFrame) -> list[Note]:
    notes = []
    if removed := sum(person.removed for person in state.people):
        played = sum(person.trials > 0 for person in state.people)
        notes.append(Note("{} of {} people were removed for a low score.", removed, played))
    repeaters = np.count_nonzero(state.dealer.repeats_gold)
    if (
        repeaters
        and table.loc[table["gold"], ["task", "worker"]].duplicated().mean() > MANY_REPEATS
    ):
        reused = "{} people ran out of gold and met it again; more gold (gold.count) avoids that."
        reused += " No real log has checked how well they recognise it."
        notes.append(Note(reused, repeaters))
    return notes
