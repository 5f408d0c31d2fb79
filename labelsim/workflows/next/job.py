"""A job as it stands: its plan, its tasks and gold, and the answers so far."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelsim.analysis.methods import METHODS
from labelsim.crowd.answers import UNKNOWN, index_log
from labelsim.engine.loading import ScenarioSource, arm_scenario, as_scenario
from labelsim.engine.reviewing import deciding_method
from labelsim.logs.cells import BLANK, counted, known_column, listed, text
from labelsim.logs.errors import EmptyError, InputError, NoClassError, NoColumnError, UnmatchedError
from labelsim.logs.names import Names
from labelsim.logs.options import Opening, of_two_classes
from labelsim.logs.reading import read_log
from labelsim.logs.sources import Source, Sources, as_list, open_table
from labelsim.logs.task_lists import Tasks, read_task_list, truths_of
from labelsim.logs.truth_tables import Mark, each_table, read_truths
from labelsim.notes import Caveat
from labelsim.report.names import phrase
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.errors import ScenarioError
from labelsim.scenarios.schema import Scenario
from labelsim.workflows.aggregate import Aggregation, label_table

ROUTINGS = ("adaptive", "fixed", "open")


@dataclass(frozen=True)
class Listing:
    """Some tasks, in the order of their names."""

    rows: pd.DataFrame
    """`task`, and the columns that are carried into a batch."""
    place: np.ndarray
    """Per task: its number in the log, or BLANK."""
    truth: np.ndarray
    """Per task: what gold or a review says, or UNKNOWN."""

    def __len__(self) -> int:
        return len(self.rows)

    def lots(self, seed: int, *purpose: str | int) -> np.ndarray:
        """Per task: a number from 0 to 1 that only its name and the arguments decide."""
        return pd.util.hash_array(self._hashes ^ np.uint64(Draws(seed).key(*purpose))) / 2.0**64

    @cached_property
    def _hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.rows["task"].astype(str).to_numpy(object), categorize=False)

    def from_log(self, values: np.ndarray, otherwise: Any) -> np.ndarray:
        """Per task: one of the `values` of the log's tasks."""
        return np.append(values, otherwise)[self.place]

    def in_log(self, marked: np.ndarray | np.bool, tasks: int) -> np.ndarray:
        """For each of the log's `tasks`: whether it is one of these that is `marked`."""
        found = np.zeros(tasks, bool)
        found[self.place[marked & (self.place != BLANK)]] = True
        return found

    def only(self, kept: np.ndarray) -> "Listing":
        return Listing(self.rows[kept].reset_index(drop=True), self.place[kept], self.truth[kept])


@dataclass(frozen=True)
class Job:
    plan: Scenario
    production: Listing
    gold: Listing
    screens: bool
    """Whether a model's scores may settle tasks that nobody has answered."""
    log: Aggregation | None
    """None until somebody has answered."""
    time: np.ndarray | None
    """Per answer of `log`, if the log says."""
    answered_again: int
    """Answers that were paid for and do not count: their authors had met the task before."""
    from_pilot: int
    """About how many of the log's answers are the pilot's, which the job does not pay for."""
    notes: list[str]
    warnings: list[str]


def read_job(log: Sources | None, tasks: Tasks, plan: Scenario, options: Mapping[str, Any]) -> Job:
    options = {key: value for key, value in options.items() if value is not None}
    notes: list[str] = []
    own = [*_several(options.get("task")), "task"]
    opening = Opening(options.get("encoding"))
    listing = read_task_list(tasks, own, opening)
    if listing.gold is not None:
        options.setdefault("gold", listing.gold)
    if score := known_column(
        listing.rows.drop(columns=_several(options.get("ignore")), errors="ignore"), "score"
    ):
        options.setdefault("scores", listing.rows[["task", score]])

    table = _answers_so_far(_begun(log, plan, notes), options)
    if table is not None and plan.reused_pilot:
        table = _without_strangers(table, listing.rows["task"], notes)
    result = None if table is None else _labelled(table, plan, notes)
    named = options.get("positive") or (table is not None and table.attrs["classes"]["positive"])

    def truths(mark: Mark, given: Source | pd.Series | None) -> pd.DataFrame:
        """The rows of a separate table that give a truth, with their other columns."""
        if given is None:
            return pd.DataFrame({"task": [], "truth": []})
        read = read_truths(given, mark, own, None, opening)
        truth = truths_of(read, _several(named or None), _several(options.get("skip")))
        rows = pd.DataFrame({"task": read.task, "truth": truth})
        if not isinstance(given, pd.Series):
            cells = open_table(given, read.source, [read.task.name, read.truth.name], opening)
            shown = {name: known_column(cells, name) for name in listing.rows.columns[1:]}
            rows = rows.assign(**{name: cells[own] for name, own in shown.items() if own})
        return rows[truth != BLANK]

    gold, rounds = truths("gold", options.get("gold")), each_table(options.get("reviews"))
    reviews = pd.concat([truths("reviewed", one) for one in rounds or [None]])
    production, pool = _sort_out(listing.rows, gold, reviews, result)
    if not len(production):
        raise InputError("Every listed task is gold. List the tasks whose labels are wanted too.")
    screens = "scores" in options and plan.contest.routing == "adaptive"
    screens &= METHODS[deciding_method(plan)].uses_scores
    warnings: list[str] = []
    plan, from_pilot = _as_piloted(plan, result, production, warnings)
    if table is None or result is None:
        return Job(plan, production, pool, screens, None, None, 0, 0, notes, warnings)
    notes = [*result.notes, *notes]
    # If the log has none of the listed tasks, all of them would be posted again.
    (notes if (production.place != BLANK).any() else warnings).extend(
        _strangers(result, production)
    )
    time = table["time"].to_numpy(float)[result.log.table_rows] if "time" in table else None
    again = table.attrs.get("answered_again", 0)
    return Job(plan, production, pool, screens, result, time, again, from_pilot, notes, warnings)


def read_plan(source: ScenarioSource, overrides: Mapping[str, Any] | None) -> Scenario:
    """One contest's scenario. As in `simulate`, a sweep is not applied."""
    plan = arm_scenario(as_scenario(source, overrides), {})
    if plan.contest.routing not in ROUTINGS:
        raise ScenarioError(
            f"contest.routing: {plan.contest.routing!r} can only be simulated; "
            f"to run a plan, choose one of {listed(ROUTINGS)}"
        )
    if plan.active is not None:
        raise ScenarioError("[active]: a learner's queries can only be simulated; remove it")
    return plan


def _as_piloted(
    plan: Scenario, result: Aggregation | None, production: Listing, warnings: list[str]
) -> tuple[Scenario, int]:
    """The plan, or its fallback if the log lacks the pilot that it counts on; and `from_pilot`."""
    if (pilot := plan.reused_pilot) is None:
        return plan, 0
    if result is not None:
        answers, planned = result.log.answers, pilot.count * pilot.votes
        listed_votes = production.from_log(answers.votes, 0).sum()
        aside = (answers.known_truth != UNKNOWN) & ~production.in_log(np.True_, answers.tasks)
        # Gold that the job has bought serves as well as the pilot's, but was paid for.
        if 2 * (known := answers.votes[aside].sum()) >= planned:
            bought = listed_votes * plan.gold.share / (1 - plan.gold.share)
            return plan, int(np.clip(known - bought, 0, planned))
    share = pilot.flagged_without or plan.labels.flagged_share
    warnings.append(
        Caveat(
            f"The plan starts from the pilot's answers to {counted(pilot.count, 'task')} of known "
            "truth, and the log lacks them. Give the pilot's log too, with its truths. Until then "
            f"the labels are worse{f', and at least {share:.0%} are positive' * (share > 0)}."
        )
    )
    return arm_scenario(plan, {"pilot.reuse": False, "labels.flagged_share": share}), 0


def _several(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [] if given is None else [given]


def _begun(log: Sources | None, plan: Scenario, notes: list[str]) -> list[Source]:
    """The log's sources. The job's one file may not exist yet; one of several is likelier
    misspelled."""
    if log is None or (isinstance(log, list | tuple) and not log):
        return []
    *others, last = sources = as_list(log)
    alone = len(others) <= (plan.reused_pilot is not None)
    if alone and isinstance(last, str | Path) and not Path(last).expanduser().exists():
        notes.append(f"{last} does not exist, so this step starts from no answers to the job.")
        return others
    return sources


def _without_strangers(
    table: pd.DataFrame, tasks: pd.Series, notes: list[str]
) -> pd.DataFrame | None:
    """A pilot's tasks without a truth would pass for the job's stream, and for its spend."""
    log = index_log(table)
    kept = _places(tasks, pd.Series(log.task_names)) != BLANK
    kept |= (log.answers.known_truth != UNKNOWN) | (log.answers.votes == 0)
    if kept.all():
        return table
    notes.append(
        f"Left out as the pilot's: {counted((~kept).sum(), 'task')} with no truth that the list "
        f"lacks, such as {listed(log.task_names[~kept][:2])}. If they are listed under other "
        "names, give the log's matching column with --task."
    )
    rows = np.sort(log.table_rows[kept[log.answers.task]])
    return table.iloc[rows].reset_index(drop=True) if len(rows) else None


def _answers_so_far(sources: list[Source], options: dict[str, Any]) -> pd.DataFrame | None:
    """The judgment table, or None. Early on, files may be empty and no gold may have been met."""
    options = of_two_classes(options)
    if not sources:
        return None
    try:
        if "task" not in options:
            # A platform numbers every posting anew, and keeps the batch's `task` beside that.
            try:
                return read_log(sources, **options, task="task")
            except NoColumnError:
                pass
        return read_log(sources, **options)
    except UnmatchedError as unmatched:
        return _answers_so_far(sources, options | {unmatched.option: None})
    except NoClassError as absent:
        if len(absent.classes) != 1 or not options.get("positive"):
            raise
        # On a rare stream, nobody may have met a positive yet.
        return _answers_so_far(sources, options | {"positive": None, "negative": absent.classes})
    except EmptyError:
        separate = options | dict.fromkeys(("gold", "reviews", "scores"))
        if len(sources) == 1:
            return None
        filled = [one for one in sources if _answers_so_far([one], separate) is not None]
        if len(filled) == len(sources):
            raise
        return _answers_so_far(filled, options)


def _labelled(table: pd.DataFrame, plan: Scenario, notes: list[str]) -> Aggregation:
    """As `aggregate` labels it, with each task's answers in the order of their workers' names."""
    response = "probability" if "probability" in table else "binary"
    if response != plan.contest.response:
        notes.append(
            f"The plan asks for {phrase('contest.response', plan.contest.response)} "
            f"(contest.response), but the log has {phrase('contest.response', response)}. "
            "The answers are read as they are."
        )
    method = deciding_method(plan)
    if METHODS[method].needs_slider and response == "binary":
        method = "pooled"
    result = label_table(table, method, plan.costs.miss, plan.costs.false_alarm, plan.threshold)
    log, answers = result.log, result.log.answers
    rows = np.argsort(answers.task * np.int64(answers.workers) + answers.worker, kind="stable")
    in_order = replace(log, answers=answers.only(rows), table_rows=log.table_rows[rows])
    return replace(result, log=in_order)


def _places(names: pd.Series | pd.Index, sought: pd.Series) -> np.ndarray:
    """Where each of the `sought` first stands among the `names`, or BLANK."""
    if not len(names) or not len(sought):
        return np.full(len(sought), BLANK)
    if names.dtype.kind in "iu" and sought.dtype.kind in "iu" and names.is_unique:
        return pd.Index(names).get_indexer(sought)
    if len(names) == len(sought) and pd.Index(names).equals(pd.Index(sought)):
        return np.arange(len(sought))
    known = Names.read(pd.Series(names), "", False)
    first = np.full(len(known.values) + 1, BLANK)
    first[known.codes[::-1]] = np.arange(len(names))[::-1]
    first[BLANK] = BLANK
    return first[known.find(sought)]


def _sort_out(
    rows: pd.DataFrame, gold: pd.DataFrame, reviews: pd.DataFrame, result: Aggregation | None
) -> tuple[Listing, Listing]:
    """The production tasks and the gold. What the log's reading makes of a task comes first."""
    logged = pd.Index([]) if result is None else result.log.task_names

    def listing(tasks: pd.DataFrame, truths: pd.DataFrame) -> Listing:
        tasks = tasks.sort_values("task", ignore_index=True)
        truth = np.append(truths["truth"], UNKNOWN)[_places(truths["task"], tasks["task"])]
        found = Listing(tasks, _places(logged, tasks["task"]), truth.astype(np.int8))
        if result is None:
            return found
        known = found.from_log(result.log.answers.known_truth, UNKNOWN)
        return replace(found, truth=np.where(known == UNKNOWN, found.truth, known))

    listed_tasks = listing(rows, reviews)
    is_gold = _places(gold["task"], listed_tasks.rows["task"]) != BLANK
    is_gold &= _places(reviews["task"], listed_tasks.rows["task"]) == BLANK
    unlisted = [gold.drop(columns="truth").assign(task=text(gold["task"]))]
    if result is not None:
        is_gold |= listed_tasks.from_log(result.answers.gold, False)
        names = pd.Series(logged[result.log.answers.gold])
        unlisted.append(pd.DataFrame({"task": text(names[_places(gold["task"], names) == BLANK])}))
    others = pd.concat(unlisted).drop_duplicates("task")
    others = others[_places(rows["task"], others["task"]) == BLANK]
    if rows["task"].dtype.kind in "iu" and others["task"].str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        others = others.astype({"task": np.int64})
    pool = listed_tasks.rows[is_gold]
    if len(others):
        is_mixed = (rows["task"].dtype.kind in "iu") != (others["task"].dtype.kind in "iu")
        pool = pd.concat([pool.astype({"task": str}) if is_mixed else pool, others])
    return listed_tasks.only(~is_gold), listing(pool, gold)


def _strangers(result: Aggregation, production: Listing) -> list[str]:
    answers = result.log.answers
    stranger = (answers.votes > 0) & ~answers.gold & ~production.in_log(np.True_, answers.tasks)
    if not stranger.any():
        return []
    return [
        f"The log has {counted(stranger.sum(), 'task')} that the list lacks, such as "
        f"{listed(result.log.task_names[stranger][:2])}. Their answers only show how people "
        "answer. If they are listed under other names, give the log's matching column with --task."
    ]
