"""Four simulated people, each with a Label Studio project, a simulated model and an expert.

They stand in for a real team in docs/how-to/label-studio.md, and work in the current folder:

    python simulated_team.py pilot         writes tasks.csv, scores.csv and a pilot's exports/*.json
    python simulated_team.py answer DIR    has each answer their own file in DIR
    python simulated_team.py check FILE    fills in the `truth` column of FILE
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

TASKS, PILOT, CLASSES = 1200, 300, np.array(["other", "blast"])
SENSITIVITIES = (2.9, 2.6, 2.3, 1.8)

random = np.random.default_rng(1)
truth = (random.random(TASKS) < 0.1).astype(int)
signal = truth - 0.5 + 0.2 * random.normal(size=TASKS)
says_yes = {
    f"project-{number}": d * signal + random.normal(size=TASKS) > 0.3
    for number, d in enumerate(SENSITIVITIES, 1)
}
tasks = pd.DataFrame({"task": [f"cell-{number:04}" for number in range(TASKS)]})
tasks["image"] = "images/" + tasks["task"] + ".png"
tasks["score"] = (1 / (1 + np.exp(-2 * signal - random.normal(size=TASKS)))).round(3)
number_of = dict(zip(tasks["task"], range(TASKS), strict=True))


def answer(project: str, posted: list[dict[str, str]]) -> None:
    """Add the answers of the project's owner to its export."""
    path = Path("exports", f"{project}.json")
    export = json.loads(path.read_text()) if path.exists() else []
    for data in posted:
        choice = CLASSES[int(says_yes[project][number_of[data["task"]]])]
        result = {"from_name": "kind", "type": "choices", "value": {"choices": [choice]}}
        annotation = {"id": len(export) + 1, "completed_by": 1, "result": [result]}
        export.append({"id": len(export) + 1, "data": data, "annotations": [annotation]})
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(export))


match sys.argv[1:]:
    case ["pilot"]:
        tasks[["task", "image"]].to_csv("tasks.csv", index=False)
        tasks[["task", "score"]].to_csv("scores.csv", index=False)
        for project in says_yes:
            answer(project, tasks[["task", "image"]][:PILOT].to_dict("records"))
    case ["answer", folder]:
        for share in Path(folder).glob("*.json"):
            answer(share.stem, [task["data"] for task in json.loads(share.read_text())])
    case ["check", file]:
        sample = pd.read_csv(file)
        sample.assign(truth=CLASSES[truth[sample["task"].map(number_of)]]).to_csv(file, index=False)
    case _:
        sys.exit(__doc__)
