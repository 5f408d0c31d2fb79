"""`labelsim next`, with files as platforms give them."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from labelsim.cli import app


@pytest.fixture
def step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tasks.csv").write_text("Task;text\n3;=three\n1;one\n2;two\n007;seven\n")
    (tmp_path / "gold.csv").write_text("task,truth,text\n8,spam,eight\n9,ham,nine\n")

    def run(*arguments):
        usual = "--tasks tasks.csv --plan plan --set labels.votes=2 --gold gold.csv --positive spam"
        return CliRunner().invoke(app, ["next", *usual.split(), "--out", "step", *arguments])

    return run


def test_the_first_step_writes_a_batch_for_any_platform(step, tmp_path):
    result = step("answers.csv")
    assert "does not exist" in result.output and "post 6 tasks (2 of them gold)" in result.output
    posted = json.loads((tmp_path / "step/batch.label-studio.json").read_text())
    batch = pd.read_csv("step/batch.csv", dtype=str)
    assert [task["data"]["task"] for task in posted] == batch["task"].tolist()
    assert {"data": {"task": "3", "text": "=three"}} in posted and "'=three" in set(batch["text"])
    assert {"data": {"task": "8", "text": "eight"}} in posted and "007" in set(batch["task"])


POSTINGS = [("3", 1, "spam"), ("3", 2, "spam"), ("007", 1, "ham"), ("1", 2, "ham"), ("1", 3, "ham")]


def label_studio(path):
    def annotation(worker, choice):
        return {
            "completed_by": worker,
            "result": [{"from_name": "a", "value": {"choices": [choice]}}],
        }

    tasks = [
        {"id": number, "data": {"task": task}, "annotations": [annotation(*said)]}
        for number, (task, *said) in enumerate(POSTINGS, 1)
    ]
    path.write_text(json.dumps([*tasks, {"id": 9, "data": {"task": "2"}, "annotations": []}]))


def mechanical_turk(path):
    table = pd.DataFrame(POSTINGS, columns=["Input.task", "WorkerId", "Answer.kind"])
    table.assign(HITId=range(1, 6), AssignmentId=list("abcde")).to_csv(path, index=False)


@pytest.mark.parametrize(("export", "name"), [(label_studio, "a.json"), (mechanical_turk, "a.csv")])
def test_an_export_is_matched_by_the_batchs_names_and_not_the_platforms(
    step, tmp_path, export, name
):
    export(tmp_path / name)
    result = step(name)
    assert "2 of 4 tasks settled" in result.output and "0.25 on answers" in result.output
    tasks = pd.read_csv("step/tasks.csv", dtype={"task": str}).set_index("task")
    assert tasks["votes"].to_dict() == {"007": 1, "1": 2, "2": 0, "3": 2}


def test_a_step_replaces_the_last_but_not_what_an_expert_filled_in(step, tmp_path):
    assert step("answers.csv").exit_code == step("answers.csv").exit_code == 0
    (tmp_path / "step/for_expert.csv").write_text("task,truth\n1,ham\n")
    refused = step("answers.csv")
    assert refused.exit_code == 2 and "for_expert.csv exists" in refused.output
    (tmp_path / "step/for_expert.csv").rename("reviews.csv")
    assert "1 of 4 tasks settled" in step("answers.csv", "--reviews", "reviews.csv").output


def test_each_round_of_reviews_may_have_its_own_file(step, tmp_path):
    (tmp_path / "a.csv").write_text("task,truth\n1,spam\n")
    (tmp_path / "b.csv").write_text("task,truth\n2,ham\n")
    assert step("answers.csv", "--reviews", "a.csv", "--reviews", "b.csv").exit_code == 0
    reviewed = pd.read_csv("step/tasks.csv", dtype=str).query("source == 'review'")
    assert reviewed[["task", "label"]].to_numpy().tolist() == [["1", "1"], ["2", "0"]]


@pytest.mark.parametrize("option", ["--gold", "--tasks"])
def test_a_second_file_does_not_silently_replace_the_first(step, option):
    result = step("answers.csv", option, "gold.csv")
    assert result.exit_code == 2 and f"{option} takes one file" in result.output


def test_each_persons_project_gets_its_share_and_nothing_that_they_answered(step, tmp_path):
    answered = {"Ana Ruiz": ["3", "007", "8"], "Ben": ["1"], "New": []}
    for name, tasks in answered.items():
        rows = [(task, "spam" if task in "38" else "ham") for task in tasks]
        pd.DataFrame(rows, columns=["task", "label"]).to_csv(f"{name}.csv", index=False)
    result = step(*(f"{name}.csv" for name in answered), "--worker", "(file)")
    assert result.exit_code == 0 and "each person's Label Studio project" in result.output
    shares = {
        file.stem: [task["data"]["task"] for task in json.loads(file.read_text())]
        for file in (tmp_path / "step/people").iterdir()
    }
    assert shares.keys() == answered.keys()
    assert all(len({*shares[n], *answered[n]}) == len(shares[n] + answered[n]) for n in shares)
    wanted = pd.read_csv("step/batch.csv", dtype={"task": str}).set_index("task")["answers_wanted"]
    dealt = pd.Series([task for share in shares.values() for task in share]).value_counts()
    assert dealt.to_dict() == wanted.to_dict()


def test_a_batch_says_how_many_open_tasks_it_holds_back(step):
    output = step("answers.csv", "--size", "1").output
    assert "4 to ask about" in output and "3 wait for a later batch" in output
