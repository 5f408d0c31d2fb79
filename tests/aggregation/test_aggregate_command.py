import re

import pandas as pd
import pytest
from typer.testing import CliRunner

from labelsim import aggregate
from labelsim.cli import app
from labelsim.workflows.aggregate import analyse


def run(*words):
    return CliRunner().invoke(app, ["aggregate", *map(str, words)])


@pytest.fixture
def log(make_log, tmp_path):
    make_log().to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def test_writes_what_python_returns_and_may_write_again(log, tmp_path):
    out = tmp_path / "labels.csv"
    assert run(log, "--out", out, "--method", "mean").exit_code == 0
    done = run(log, "--out", out, "--miss-cost", 3)
    for said in ("as positive", "The prevalence is", "threshold of 25%", "miss rate", "Brier"):
        assert said in done.output
    written = pd.read_csv(out, dtype={"task": str})
    pd.testing.assert_frame_equal(written, aggregate(log, miss_cost=3), check_dtype=False)


@pytest.mark.parametrize("option", ["--out", "--report"])
@pytest.mark.parametrize("target", ["log.csv", "link.csv", "notes.txt", "."])
def test_no_other_file_is_replaced(log, tmp_path, option, target):
    (tmp_path / "notes.txt").write_text("task,probability,label,votes,my comment\n")
    (tmp_path / "link.csv").symlink_to(log)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(log, "--out", tmp_path / "labels.csv", option, tmp_path / target)
    assert done.exit_code == 2 and "Name a new file" in done.output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("rows", "votes", "mean"),
    [
        ("time\nt1,w1,1,10.00\nt1,w1,1,10.03\nt1,w2,0,11\nt1,w3,0,12", 3, 1 / 3),
        ("note\nt1,NA,1,\nt1,007,1,\nt1,7,0,\nt1,null,1,", 4, 0.75),
    ],
)
def test_repeats_and_odd_names(tmp_path, rows, votes, mean):
    (tmp_path / "log.csv").write_text(f"task,worker,label,{rows}\n")
    done = run(tmp_path / "log.csv", "--out", tmp_path / "labels.csv", "--method", "mean")
    task = pd.read_csv(tmp_path / "labels.csv").iloc[0]
    assert (task["votes"], task["probability"]) == (votes, pytest.approx(mean))
    assert ("1 repeated answer" in done.output) == (votes == 3)


def test_the_report_is_whole_and_keeps_names_as_text(make_log, tmp_path):
    log = make_log(guessers=3, tasks=1000).sample(frac=1, random_state=0)
    log = log.assign(time=range(len(log)), worker="<b>" + log["worker"].astype(str))
    log.assign(task="=" + log["task"].astype(str)).to_csv(tmp_path / "log.csv", index=False)
    page = tmp_path / "crowd.html"
    done = run(tmp_path / "log.csv", "--out", tmp_path / "labels.csv", "--report", page)
    assert done.exit_code == 0
    text = page.read_text()
    assert text.count("data:image/png") >= 3
    assert "&lt;b&gt;0" in text and "<b>" not in text and "Tasks to judge again" in text
    assert pd.read_csv(tmp_path / "labels.csv")["task"].str.startswith("'=").all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("truth", [None, 1])
def test_a_log_of_one_answer_still_has_a_report(truth):
    log = pd.DataFrame({"task": ["t"], "worker": "w", "label": 1, "truth": truth, "trial": 1})
    report = analyse(log).report
    assert "1 task" in " ".join(report.findings) and "nan" not in " ".join(report.findings)


def test_a_rating_on_its_own_scale(shared, tmp_path):
    told = shared / "data" / "prevalence" / "told.csv"
    done = run(told, "--out", tmp_path / "o.csv", "--probability", "rating", "--scale", "0-201")
    assert done.exit_code == 0
    assert pd.read_csv(tmp_path / "o.csv")["probability"].mean() == pytest.approx(0.161, abs=0.02)


def test_corrected_labels_are_not_replaced(log, tmp_path):
    out = tmp_path / "labels.csv"
    assert run(log, "--out", out).exit_code == 0
    assert run(log, "--out", out, "--threshold", "0.2").exit_code == 0
    labels = pd.read_csv(out)
    assert (labels["label"] == (labels["probability"] > 0.2)).all()
    labels.assign(label=1 - labels["label"]).to_csv(out, index=False)
    assert "unedited output" in run(log, "--out", out).output
    assert (pd.read_csv(out)["label"] != labels["label"]).all()


def test_a_few_slider_answers_keep_their_order(tmp_path):
    gold = "a,w,0.1,0\nb,w,0.3,0\nc,w,0.7,1\nd,w,0.9,1\n"
    (tmp_path / "log.csv").write_text(f"task,worker,probability,truth\n{gold}t,w,0.6,\nu,w,0.4,\n")
    run(tmp_path / "log.csv", "--out", tmp_path / "labels.csv")
    assert pd.read_csv(tmp_path / "labels.csv")["label"].tolist() == [0, 0, 1, 1, 1, 0]


def test_reviews_and_workers_have_their_own_files(log, tmp_path):
    reviews, out, workers = (tmp_path / f"{name}.csv" for name in ("reviews", "labels", "workers"))
    reviews.write_text("task,truth\n399,1\n100,0\n")
    done = run(log, "--out", out, "--reviews", reviews, "--workers", workers)
    assert done.exit_code == 2 and "differs" in done.output
    answers = pd.read_csv(log)
    answers.assign(truth=answers["truth"].where(answers["gold"])).to_csv(log, index=False)
    done = run(log, "--out", out, "--reviews", reviews, "--workers", workers)
    assert "2 truths (1 positive) as reviews" in done.output
    assert re.search(
        r"about [\d.]+ of [\d.]+ positives? missed.\nThe number missed could be \d", done.output
    )
    labels = pd.read_csv(out, index_col="task")
    assert labels["label"][[399, 100]].tolist() == [1, 0]
    assert labels["source"].value_counts().to_dict() == {"crowd": 298, "gold": 100, "review": 2}
    assert pd.read_csv(workers)["recall"].between(0.2, 1).sum() == 30
