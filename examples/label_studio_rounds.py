"""Run a plan on a Label Studio server, with simulated people and a simulated expert.

It adds a project and eight users to the server, so give it one that is kept for trying things:

    pip install label-studio-sdk
    LABEL_STUDIO_URL=... LABEL_STUDIO_API_KEY=... python examples/label_studio_rounds.py FOLDER

`make label-studio` does this with a server of its own.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from label_studio_sdk import LabelStudio

import labelsim

TASKS, PEOPLE, CLASSES = 150, 8, ["other", "blast"]
QUESTION = """<View>
  <Text name="cell" value="$text"/>
  <Choices name="kind" toName="cell"><Choice value="blast"/><Choice value="other"/></Choices>
</View>"""
SETTINGS = {
    "sweep": {},
    "tasks": {"count": TASKS, "prevalence": 0.15},
    "gold": {"count": 40, "prevalence": 0.5, "share": 0.2},
    "contest": {"routing": "adaptive", "response": "binary", "prizes": []},
    "crowd.people": {"count": PEOPLE, "sensitivity": 2.6, "sensitivity_spread": 0.5},
    "labels.votes": 5,
    "adaptive.best_share": 1.0,  # Label Studio lets anyone take any task
    "costs.miss": 5.0,
    "review": {"price": 0.3, "budget": 8},
}


def simulated_world() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every cell with its truth, and what each person would say of it."""
    everyone = {"contest": {"response": "binary", "min_trials": 0}, "review.budget": 0}
    everyone |= {"crowd.people.trials": 1000, "crowd.people.trials_spread": 0.0}
    log = labelsim.simulate(labelsim.load_scenario("adaptive", SETTINGS | everyone))
    # Names must not tell gold from the rest.
    number = np.random.default_rng(0).permutation(log["task"].max() + 1)
    log["task"] = [f"cell-{one:03}" for one in number[log["task"]]]
    cells = log.groupby("task", as_index=False)[["truth", "gold"]].first()
    cells["truth"] = [CLASSES[int(truth)] for truth in cells["truth"]]
    cells["text"] = "Is " + cells["task"] + " a blast?"
    return cells, log.drop_duplicates(["task", "worker"]).sample(frac=1, random_state=0)


def main(folder: Path) -> None:
    client = LabelStudio(base_url=os.environ["LABEL_STUDIO_URL"])
    project = client.projects.create(title="labelsim example", label_config=QUESTION).id
    names = [f"simulated-{project}-{number}" for number in range(PEOPLE)]
    users = [client.users.create(username=name, email=f"{name}@example.org").id for name in names]
    cells, opinions = simulated_world()
    unsaid = {task: list(rows.itertuples()) for task, rows in opinions.groupby("task")}
    truth = cells.set_index("task")["truth"]

    plan, export = labelsim.load_scenario("adaptive", SETTINGS), folder / "export.json"
    tasks, gold = cells.loc[~cells["gold"], ["task", "text"]], cells[cells["gold"]]
    known = {"positive": "blast", "gold": gold, "reviews": None}
    reviewed: list[str] = []
    while True:
        step = labelsim.next_batch(export, tasks=tasks, plan=plan, **known)
        step.write(folder / "step")
        print(step, end="\n\n")
        if step.done:
            break
        if batch := json.loads((folder / "step/batch.label-studio.json").read_text()):
            client.projects.import_tasks(id=project, request=batch)
        for posted in client.projects.exports.as_json(project):
            if not posted["annotations"] and (left := unsaid[posted["data"]["task"]]):
                said = left.pop()
                choice = {"from_name": "kind", "to_name": "cell", "type": "choices"}
                result = [choice | {"value": {"choices": [CLASSES[said.label]]}}]
                client.annotations.create(
                    posted["id"], result=result, completed_by=users[said.worker]
                )
        export.write_text(json.dumps(client.projects.exports.as_json(project)))
        reviewed += step.tasks.query("action == 'review'")["task"].tolist()
        known["reviews"] = truth[reviewed] if reviewed else None

    labels = labelsim.aggregate(export, task="task", miss_cost=plan.costs.miss, **known)
    sample = labelsim.draw_audit(labels, 60)
    audit = labelsim.score_audit(
        labels, sample.assign(truth=truth[sample["task"]].eq("blast").array)
    )
    labels.assign(truth=truth[labels["task"]].array).to_csv(folder / "labels.csv", index=False)
    audit.to_csv(folder / "audit.csv")
    print(f"An audit of 60 tasks:\n{audit.round(3)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
