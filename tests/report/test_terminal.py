"""Every command speaks in one order, and ends with a command that can be pasted."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import labelsim
from labelsim.cli import app
from labelsim.scenarios.overrides import parse_assignment

PILOT = Path(__file__).parents[2] / "examples" / "pilot.csv"
AWKWARD = Path("-it's $HOME; (new)")
NARROW = """
[plan]
contests = 40
responses = ["binary"]
routings = ["fixed"]
votes = [3]
methods = ["mean"]
gold_shares = [0.2]
gold_counts = [40]
gold_prevalences = [0.5]
"""
STUDY = """
format = 2
name = "[bold]Mine[/bold]"
replicates = 2
undetermined = []
tasks.count = 60
gold.count = 40
contest.routing = "fixed"
crowd.people.count = 8
labels = { votes = 3, methods = ["mean"] }
sweep."contest.response" = ["binary", "probability"]
"""


@pytest.fixture(autouse=True)
def awkward_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    AWKWARD.mkdir()


def there(name):
    return f"./{AWKWARD / name}"


def say(*words):
    done = CliRunner().invoke(app, list(map(str, words)))
    assert done.exit_code == 0, done.output
    assert "\x1b" not in done.output and "\r" not in done.output
    return done.stdout


def suggested(output, line=-1):
    """The words of a suggested command, as a real shell reads them."""
    commands = [text for text in output.splitlines() if text.startswith("  labelsim ")]
    assert output.endswith(f"{commands[-1]}\n")
    script = f"labelsim() {{ printf '%s\\0' \"$@\"; }}; {commands[line]}"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    return done.stdout.split("\0")[:-1]


def in_order(output, *starts):
    places = [f"\n{output}".index(f"\n{start}") for start in starts]
    return places[0] == 0 and places == sorted(places)


def test_from_a_log_to_a_certificate():
    shutil.copy(PILOT, there("log.csv"))
    Path(there("sample.csv")).write_text("somebody's own")
    output = say("aggregate", there("log.csv"), "--positive", "blast", "--out", there("out.csv"))
    labels = pd.read_csv(there("out.csv")).query("source != 'gold'")
    decision = f"{labels['label'].sum():,} of {len(labels):,} tasks labelled positive, with about"
    assert in_order(output, decision, "Caveat: ", "Errors to", "Note: ", "Labels: ", "Next")

    drawn = say(*suggested(output))
    assert in_order(drawn, "With ", "Caveat: ", "Sample: ", "Next")
    sample = pd.read_csv(there("sample-2.csv"))
    truth = sample["task"].map(labels.set_index("task")["label"])
    sample.assign(truth=truth).to_csv(there("sample-2.csv"), index=False)
    scored = say(*suggested(drawn))
    assert in_order(scored, "No check found", "Caveat: ", "The same as", "Certificate: ")
    say(*suggested(scored))

    fitted = say(*suggested(output, 0))
    assert in_order(fitted, "The twin has", "Caveat: ", "The log beside", "Scenario: ", "Next")
    command, twin, *settings = suggested(fitted)
    assert command == "plan" and labelsim.load_scenario(twin).tasks.count == len(labels)
    say("run", twin, *settings, "--set", "replicates=1", "--set", "labels.methods=mean")


def test_from_a_study_to_the_end_of_a_job():
    Path(there("s.toml")).write_text(STUDY + NARROW)
    output = say("run", there("s.toml"), "--out", there("out"), "--set", "costs.miss=3")
    assert in_order(
        output, "Best of 2 options", "Caveat: ", "The crowd's labels", "Report: ", "Next"
    )
    planned = say(*suggested(output))
    assert in_order(planned, "Buy 3 answers per task", "Caveat: ", "Scenario: ", "Next")
    assert labelsim.load_scenario(there("out/plan/recommended.toml")).costs.miss == 3
    say(*suggested(planned))

    contest = labelsim.simulate(there("out/plan/recommended.toml"))
    known = contest.drop_duplicates("task")
    known.query("not gold")[["task"]].to_csv("tasks.csv", index=False)
    known.query("gold")[["task", "truth"]].to_csv("gold.csv", index=False)
    first = say(*suggested(planned, 0), "--size", 500, "--header")
    assert in_order(first, "Go on: post", "Batch: ", "Next")
    answers = known[["task"]].assign(label=known["truth"].astype(int))
    pd.concat(answers.assign(worker=name) for name in "abc").to_csv("answers.csv", index=False)
    last = say(*suggested(first))
    assert in_order(last, "Stop: ", "Caveat: ", "Labels: ", "Next")
    assert "Sample: " in say(*suggested(last))


def test_a_study_that_cannot_be_planned_is_played_more_often():
    Path("s.toml").write_text(STUDY + "[[contest.blocks]]\ntrials = 20\nprevalence = 0.5\n")
    output = say(
        "run", "s.toml", "--set", "contest.routing=open", "--set", "contest.response=binary"
    )
    assert "replicates=6" in suggested(output)
    say(*suggested(output))


def test_power_leads_to_the_same_arms():
    Path("s.toml").write_text(STUDY)
    output = say("power", "s.toml", "--set", "labels.votes=1")
    assert "a slider" in output and "contest.response =" not in output and "\nCaveat: " in output
    assert say(*suggested(output)).startswith("Best of 2 options")


def test_class_names_stay_text_and_reach_the_next_command():
    classes = ["[red]a[/red]", "b", "it's \x1b]0;title\x07"]
    rows = [(task, worker, classes[task % 3]) for task in range(30) for worker in "abc"]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("log.csv", index=False)
    costs = ["--miss-cost", "b=1e-6", "--miss-cost", f"{classes[0]}=1e-6", "--method", "mean"]
    output = say("aggregate", "log.csv", "--out", "labels.csv", *costs)
    assert "  [red]a[/red]  " in output and "\x07" not in output
    assert suggested(output)[-2:] == ["--positive", classes[2]]
    say(*suggested(output))


def test_a_study_of_schedules_names_them_briefly_and_leads_to_an_experiment():
    axis = "contest.cycles, contest.blocks.0.trials, contest.blocks.0.gold_share"
    steps = (
        f'sweep."{axis}" = [[2, 5, 0], [1, 10, 1], [2, 5, 1]]\ncontest.blocks = [{{trials = 1}}]'
    )
    Path("study.toml").write_text(STUDY.partition("sweep")[0] + steps)
    output = say("run", "study.toml", "--jobs", "1")
    assert "(contest.blocks.0.gold_share)" in output and "5 trials" not in output
    assert suggested(output)[0] == "power"
    assert "per arm" in say(*suggested(output), "--jobs", "1", "--metric", "cost")


def test_a_small_team_without_gold_is_led_by_the_suggested_commands():
    classes = ["Not relevant", "Relevant study"]
    rows = [
        (t, who, classes[t % 5 == 0 or (t + who) % 17 == 0]) for t in range(90) for who in (1, 2, 3)
    ]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("log.csv", index=False)
    pd.DataFrame({"task": range(100), "score": [0.9, 0.1, 0.2, 0.3, 0.4] * 20}).to_csv(
        "s.csv", index=False
    )
    reading = ["log.csv", "--positive", classes[1], "--scores", "s.csv"]
    output = say("aggregate", *reading, "--out", "labels.csv")
    assert "include 10 tasks with only a model's score" in output.partition("Caveat")[0]

    drawn = say(*suggested(output))
    sample = pd.read_csv("sample.csv")
    sample.assign(truth=[classes[t % 5 == 0] for t in sample["task"]]).to_csv(
        "sample.csv", index=False
    )
    assert "Positive means 'Relevant study'." in say(*suggested(drawn))
    assert "Relevant study" in Path("certificate.html").read_text(encoding="utf-8")

    _, twin, *settings = suggested(say(*suggested(output, 0)))
    team = labelsim.load_scenario(twin, dict(map(parse_assignment, settings[1::2])))
    assert (
        team.people == 3
        and not team.crowd["people"].replaced
        and list(team.plan.gold_shares) == [0]
    )
