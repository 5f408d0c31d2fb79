"""What a page shows before anything is unfolded."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim.report.claims import with_first_screen
from labelsim.report.page import Report

SMALL = {"replicates": 2, "tasks.count": 100, "gold.count": 60, "crowd.people.count": 12}
SMALL["contest.min_trials"] = 0


def written(report, folder):
    """The first screen's words, and the whole page's."""
    report.write(folder / "page.html")
    page = (folder / "page.html").read_text(encoding="utf-8")
    first, rest = page.partition("<body>")[2].split("</header>")
    assert (first.count("<h1>"), first.count("<img"), first.count('class="caveat"')) == (1, 1, 1)
    assert not re.sub(r"(?s)<details>.*?</details>|</body>|</html>", "", rest).strip()
    words = [html.unescape(re.sub(r"<[^>]+>", " ", text)) for text in (first, first + rest)]
    assert len(words[0].split()) < 150 and not re.search(r"\bnan\b| = ", words[0])
    return words


def rare_log(workers, tasks=3000, gold=200):
    """Three answers to each task of a 1% stream, from people who are right nine times in ten."""
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(tasks) % 100 == 0, np.arange(gold) % 2 == 0]
    task = np.arange(len(truth)).repeat(3)
    return pd.DataFrame(
        {
            "task": task,
            "worker": np.arange(len(task)) % workers,
            "label": truth[task] ^ (random.random(len(task)) < 0.1),
            "truth": np.where(task < tasks, np.nan, truth[task]),
            "gold": task >= tasks,
        }
    )


def test_a_run_opens_with_its_cheapest_option_in_words_and_counts(scenario, tmp_path):
    sweep = {"sweep.gold.prevalence": [0.1, 0.5], "sweep.contest.response": ["binary"]}
    results = labelsim.run(scenario(SMALL | sweep), jobs=1)
    crowd = results.summary.query("stage == 'crowd'")
    means = crowd.pivot(index="gold.prevalence", columns="metric", values="mean")
    best = means["cost"].idxmin()
    first, _ = written(results.report, tmp_path)
    assert f"Best of 2 options: gold that is {best:.0%} positive and yes/no answers" in first
    assert f"gold.prevalence={best}" in first
    missed = float(re.search(r"about ([\d.]+) of 20 positives missed", first)[1])
    assert missed == pytest.approx(20 * means.at[best, "miss_rate"], abs=0.501)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("plan", SMALL | {"labels.methods": ["mean"]}),
        ("plan", SMALL | {"labels.methods": ["mean"], "sweep.costs.miss": [1.0, 2.0]}),
        ("dropout", {"replicates": 2, "tasks.count": 60, "active.strategy": "random"}),
    ],
)
def test_every_kind_of_run_has_a_first_screen(name, settings, tmp_path):
    first, _ = written(labelsim.run(name, overrides=settings, jobs=1).report, tmp_path)
    assert re.search(r"about [\d.]+ of \d+", first)


@pytest.mark.parametrize(
    "sweep",
    [
        {"labels.votes": [1, 3]},
        {"gold.feedback": [True, False], "contest.prizes": [[], [5, 1]]},
        {"labels.methods": ["mean", ["mean", "crowd-llo"]]},
        {"crowd.people": [{"count": 9}, {"count": 12, "bias": 1}]},
        {"gold.share, labels.votes": [[0.1, 1], [0.1, 3]], "name": ["$a_{", "b"]},
    ],
)
def test_any_kind_of_swept_value_is_drawn(scenario, sweep, tmp_path):
    written(labelsim.run(scenario(SMALL | {"sweep": sweep}), jobs=1).report, tmp_path)


def test_a_crowd_that_cannot_do_the_work_is_the_caveat(scenario):
    short = labelsim.run(scenario(SMALL | {"tasks.count": 5000}), jobs=1)
    assert short.caveats[0].startswith("The crowd is too small")


@pytest.mark.parametrize("workers", [5, 50, 5000])
def test_the_crowd_report_is_short_and_its_threshold_stands_clear(workers, tmp_path):
    result = labelsim.analyse(rare_log(workers), miss_cost=200)
    first, whole = written(result.report, tmp_path)
    flagged = result.labels.query("source == 'crowd'")["label"].sum()
    assert f"{flagged:,} of 3,000 tasks labelled positive" in first
    assert len(whole.split()) < 900
    [plot] = result.figures["trade-off"].axes
    left, right = plot.get_xlim()
    assert 0.2 < (plot.lines[0].get_xdata()[0] - left) / (right - left) < 0.8


def test_gold_is_not_disputed_for_being_of_a_rare_class():
    log = rare_log(50)
    wrong = pd.DataFrame({"task": 9000, "worker": range(30), "label": False, "truth": 1.0})
    log = pd.concat([log, wrong.assign(gold=True)], ignore_index=True)
    gold = log.dropna().groupby("task")[["label", "truth"]].mean()
    outvoted = gold.index[(gold["label"] - gold["truth"]).abs() > 0.5]
    parts = {part.title: part.table for part in labelsim.analyse(log).report.parts}
    assert {9000} <= set(parts["Gold that the crowd disputes"]["task"]) <= set(outvoted)


def test_misses_at_the_default_prices_get_a_caveat():
    log = rare_log(50).groupby("task").head(2)
    assert "--miss-cost" in " ".join(labelsim.analyse(log).caveats[:-1])
    assert "--miss-cost" not in " ".join(labelsim.analyse(log, miss_cost=50).caveats)


def test_many_classes_and_their_certificate(tmp_path):
    classes = ["<i>a", "b (gold.share) --x", "c"]
    rows = [(task, one, classes[(task + (one == 0)) % 3]) for task in range(90) for one in range(4)]
    result = labelsim.analyse(pd.DataFrame(rows, columns=["task", "worker", "label"]))
    first, whole = written(result.report, tmp_path)
    assert "of 90 labels" in first and "<i>a" in whole
    sample = labelsim.draw_audit(result.labels, 90, positive="c")
    truth = sample["task"].map(result.labels.set_index("task")["label"])
    truth[(truth != "c").idxmax()] = "c"
    page = labelsim.certificate(result.labels, sample.assign(truth=truth), positive="c")
    assert "miss about 1 of 31 positives" in written(page, tmp_path)[0]


def test_a_reproduction_opens_with_the_claims_that_hold(tmp_path):
    card = pd.DataFrame({"claim": [*"AABCDEFG"], "verdict": ["misses"] + 7 * ["holds"]})
    report = with_first_screen(Report("A paper", ["old"], [], ["Fitted."]), card, {"A": "Odd"})
    first, _ = written(report, tmp_path)
    assert "6 of the paper's 7 claims hold" in first and "of 8 checks, 7 hold. A misses." in first
    framed = re.search('srcdoc="([^"]*)"', report._repr_html_())[1]
    assert html.unescape(framed) == (tmp_path / "page.html").read_text(encoding="utf-8")
    [plot] = report.figures["claims"].axes
    said = [text.get_text().strip() for text in plot.texts]
    assert said == ["A. Odd", "1 of 2", "The other 6 claims", "6 of 6"]


def test_a_notebook_shows_a_results_decision_and_its_figures():
    result = labelsim.analyse(rare_log(10))
    assert result.findings[0] in result._repr_mimebundle_(include=None, exclude=None)["text/plain"]
    assert {figure._repr_png_()[:4] for figure in result.figures.values()} == {b"\x89PNG"}
