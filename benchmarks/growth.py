"""Does any reader, `next` or `audit` grow faster than its job?

The logs are random, in three shapes, at a usual size and at ten times it. Every job is timed in
Python on each, and the shape on which it grows most is shown, and timed as a command too.
A reader's command is `aggregate --method mean`.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import LABELSIM, best_seconds, process_seconds

import labelsim

USUAL = 20_000
SHAPES = {
    "more tasks": lambda answers: (answers // 5, 40),
    "more tasks and people": lambda answers: (answers // 3, answers // 10),
    "more people a task": lambda answers: (500, answers // 250),
}
"""The tasks and people of a log of so many answers."""

Job = tuple[Callable[[], object], list[object]]
"""A call, and the arguments of the command that does the same."""


def random_log(answers: int, shape: str, seed: int) -> pd.DataFrame:
    """A twentieth of the tasks is gold, a tenth is positive, and people differ in accuracy."""
    random, (tasks, people) = np.random.default_rng(seed), SHAPES[shape](answers)
    task, turn = np.arange(answers) % tasks, np.arange(answers) // tasks
    worker = ((people * random.random(tasks) ** 2).astype(int)[task] + turn) % people
    truth = (random.random(tasks) < 0.1)[task]
    yes = truth ^ (random.random(answers) < random.uniform(0, 0.4, people)[worker])
    log = {
        "task": task,
        "worker": worker + 1,
        "label": np.where(yes, "yes", "no"),
        "truth": np.where(task % 20, None, np.where(truth, "yes", "no")),
        "time": (np.datetime64("2025-06-10T00:00:00") + random.permutation(answers)).astype(str),
    }
    return pd.DataFrame(log).sort_values("time", ignore_index=True)


def label_studio_json(log: pd.DataFrame, path: Path) -> None:
    tasks = {}
    for number, task, worker, label, _, time in log.itertuples():
        choice = {"type": "choices", "value": {"choices": [label]}, "from_name": "label"}
        annotation = {"id": number, "completed_by": worker, "result": [choice], "lead_time": 3.5}
        annotation |= {"was_cancelled": False, "ground_truth": False, "created_at": f"{time}Z"}
        empty = {"id": task, "data": {"image": f"cells/{task}.png"}, "annotations": []}
        tasks.setdefault(task, empty)["annotations"].append(annotation)
    path.write_text(json.dumps(list(tasks.values())))


def label_studio_csv(log: pd.DataFrame, path: Path) -> None:
    names = {"task": "id", "worker": "annotator", "time": "created_at"}
    table = log.drop(columns="truth").rename(columns=names)
    table = table.assign(image="cells/" + log["task"].astype(str), lead_time=3.5)
    table.assign(updated_at=log["time"]).to_csv(path, index_label="annotation_id")


def zooniverse(log: pd.DataFrame, path: Path) -> None:
    table = {
        "user_name": "u" + log["worker"].astype(str),
        "workflow_id": 7,
        "created_at": log["time"].str.replace("T", " ") + " UTC",
        "annotations": '[{"task":"T0","task_label":"Any?","value":"' + log["label"] + '"}]',
        "subject_ids": log["task"],
    }
    pd.DataFrame(table).to_csv(path, index_label="classification_id")


def wide(log: pd.DataFrame, path: Path) -> None:
    log.pivot(index="task", columns="worker", values="label").add_prefix("rater_").to_csv(path)


def excel(log: pd.DataFrame, path: Path) -> None:
    log.to_excel(path, index=False)


def reading(write: Callable, name: str, log: pd.DataFrame, folder: Path) -> Job:
    write(log, path := folder / name)
    command = ["aggregate", path, "--method", "mean", "--out", "out.csv"]
    return partial(labelsim.read_log, path), command


def stepping(routing: str, log: pd.DataFrame, folder: Path) -> Job:
    answers, tasks = folder / "log.csv", folder / "tasks.csv"
    log.to_csv(answers, index=False)
    log.loc[log["truth"].isna(), ["task"]].drop_duplicates().to_csv(tasks, index=False)
    keys = {"sweep": {}, "contest.routing": routing, "contest.response": "binary"}
    plan = labelsim.load_scenario("adaptive", keys)
    command = ["next", answers, "--tasks", tasks, "--plan", "adaptive", "--out", "step"]
    command += [f"--set={key}={value}" for key, value in keys.items()]
    return lambda: repr(labelsim.next_batch(answers, tasks=tasks, plan=plan)), command


def auditing(stage: str, log: pd.DataFrame, folder: Path) -> Job:
    """As many labels as the log has answers, and a check for each hundred of them."""
    labels, sample, size = folder / "labels.csv", folder / "sample.csv", len(log) // 100
    chance = np.resize(labelsim.aggregate(log)["probability"], len(log))
    pd.DataFrame({"probability": chance, "label": 1 * (chance > 0.5)}).to_csv(
        labels, index_label="task"
    )
    if stage == "draw":
        command = ["audit", "draw", labels, "--size", size, "--out", "out.csv"]
        return partial(labelsim.draw_audit, labels, size), command
    drawn = labelsim.draw_audit(labels, size)
    truth = np.random.default_rng(0).random(len(drawn)) < chance[drawn["task"].astype(int)]
    drawn.assign(truth=1 * truth).to_csv(sample, index=False)
    return partial(labelsim.score_audit, labels, sample), ["audit", "score", labels, sample]


JOBS = {
    "Label Studio JSON": partial(reading, label_studio_json, "log.json"),
    "Label Studio CSV": partial(reading, label_studio_csv, "log.csv"),
    "Zooniverse": partial(reading, zooniverse, "log.csv"),
    "wide table": partial(reading, wide, "log.csv"),
    "Excel": partial(reading, excel, "log.xlsx"),
    "next, adaptive": partial(stepping, "adaptive"),
    "next, fixed": partial(stepping, "fixed"),
    "audit draw": partial(auditing, "draw"),
    "audit score": partial(auditing, "score"),
}
LEFT_OUT = {"wide table": ["more tasks and people"], "Excel": ["more tasks", "more people a task"]}
"""Such a wide table has a hundred times the cells, and workbooks are slow to make."""


def measure(name: str, seed: int, folder: Path) -> dict[str, object]:
    calls, commands = {}, {}
    for shape in (shape for shape in SHAPES if shape not in LEFT_OUT.get(name, ())):
        calls[shape], commands[shape] = [], []
        for answers, repeats in ((USUAL, 3), (10 * USUAL, 1)):
            own = Path(tempfile.mkdtemp(dir=folder))
            call, command = JOBS[name](random_log(answers, shape, seed), own)
            calls[shape].append(best_seconds(call, repeats))
            commands[shape].append(([LABELSIM, *command], own))
        print(name, shape, np.round(calls[shape], 3), file=sys.stderr)
    worst = max(calls, key=lambda shape: calls[shape][1] / calls[shape][0])
    (usual, tenfold), whole = calls[worst], [process_seconds(*run) for run in commands[worst]]
    row = {"worst shape": worst, "Python": usual, "tenfold": tenfold, "growth": tenfold / usual}
    return row | {"command": whole[0], "tenfold ": whole[1]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the jobs whose names start so")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        names = [name for name in JOBS if name.startswith(options.only)]
        rows = {name: measure(name, options.seed, Path(scratch)) for name in names}
    print(f"Processor seconds for {USUAL:,} random answers or labels, and for ten times as many")
    print(pd.DataFrame.from_dict(rows, orient="index").round({"growth": 1}).round(3).to_string())
