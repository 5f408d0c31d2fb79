import numpy as np
import pandas as pd
import pytest

from labelsim import aggregate
from labelsim.analysis.labelled_log import OTHERS
from labelsim.analysis.methods.pooled import pooled
from labelsim.analysis.metrics import score
from labelsim.crowd import folds
from labelsim.crowd.answers import index_log
from labelsim.crowd.growing import growing_probabilities
from labelsim.workflows.aggregate import analyse


def scores(log, method="pooled"):
    return analyse(log, method).scores.loc[OTHERS]


@pytest.mark.parametrize("slider", [False, True])
@pytest.mark.parametrize("prevalence", [0.002, 0.02, 0.3, 0.9])
def test_balanced_gold_calibrates_a_stream_of_any_prevalence(make_log, prevalence, slider):
    shape = {"tasks": 2000, "prevalence": prevalence, "votes": 7, "gold": 400, "bias": 0.3}
    results = [analyse(make_log(seed, slider=slider, **shape)) for seed in range(24)]
    intervals = np.array([(one.prevalence.low, one.prevalence.high) for one in results])
    assert ((intervals[:, 0] <= prevalence) & (prevalence <= intervals[:, 1])).sum() >= 20
    assert np.diff(intervals).mean() < 0.02 + 0.18 * np.sqrt(prevalence * (1 - prevalence))
    # Even true probabilities show an ECE by chance, which grows with the truth's spread.
    allowed = 0.003 + 0.045 * np.sqrt(prevalence * (1 - prevalence))
    assert np.mean([one.scores.loc[OTHERS, "ece"] for one in results]) < allowed


@pytest.mark.parametrize(("votes", "gold_votes"), [(1, 30), (3, 30), (15, 3)])
def test_calibration_carries_across_vote_counts(make_log, votes, gold_votes):
    log = make_log(tasks=12_000, votes=votes, gold=6000, gold_votes=gold_votes, shared=0.3)
    assert scores(log)["ece"] < 0.03


def test_stopping_once_sure_keeps_it_calibrated(make_log):
    log = make_log(tasks=20_000, votes=11, gold=3000, gold_votes=5)
    lead = (2 * log["label"] - 1).groupby(log["task"]).cumsum().abs()
    was_sure = (
        (lead >= 3).groupby(log["task"]).cummax().groupby(log["task"]).shift(fill_value=False)
    )
    indexed = index_log(log[log["gold"] | ~was_sure])
    probability = pooled(indexed.answers).probability
    assert score(probability[3000:], indexed.truth[3000:])["ece"] < 0.015


def test_shared_errors_do_not_make_it_overconfident(make_log):
    logs = [make_log(seed, tasks=2000, votes=20, shared=0.4) for seed in range(21)]
    ratios = [scores(log)["ece"] / scores(log, "dawid-skene")["ece"] for log in logs]
    assert np.median(ratios) < 0.4


@pytest.mark.parametrize("gold", [0, 100])
def test_guessers_count_for_little(make_log, gold):
    log = make_log(tasks=2000, prevalence=0.4, votes=7, guessers=15, gold=gold)
    earnest_only = scores(log[log["worker"] >= 15])["brier"]
    assert scores(log)["brier"] < 1.1 * earnest_only


def test_workers_with_few_answers_lean_on_the_crowd(make_log):
    logs = [make_log(seed, 2000, 0.4, workers=3000, gold=200) for seed in range(10)]
    pooled, crowd_llo, dawid_skene = (
        np.mean([scores(log, method)["brier"] for log in logs])
        for method in ("pooled", "crowd-llo", "dawid-skene")
    )
    assert pooled < 1.03 * crowd_llo and pooled < 0.8 * dawid_skene


def test_strangers_sliders_tell_more_than_their_sides(make_log):
    log = make_log(tasks=3000, slider=True)
    log["worker"] = log["worker"] * len(log) + log.groupby("worker").cumcount() // 2
    assert scores(log)["brier"] < 0.97 * scores(log.drop(columns="probability"))["brier"]


@pytest.mark.parametrize("reverse", [False, True])
def test_few_truths_are_cross_fitted_blind_and_well(make_log, reverse):
    log = make_log(tasks=3000, gold=120, votes=7)
    log["label"] ^= reverse & (log["worker"] < 20)
    by_crowd = aggregate(log)["crowd_probability"][:120]
    assert np.mean((by_crowd > 0.5) == np.arange(120) % 2) > 0.7
    flipped = log.assign(truth=log["truth"].where(log["task"] != 0, 1))
    assert aggregate(flipped)["crowd_probability"][0] == by_crowd[0]


@pytest.mark.parametrize("slider", [False, True])
@pytest.mark.parametrize("gold", [0, 600])
def test_growing_crowds_are_labelled_as_by_fits_of_their_own(make_log, gold, slider):
    log = index_log(make_log(tasks=2000, votes=5, gold=gold, gold_votes=30, slider=slider))
    answers, truth = log.answers, log.truth[gold:]
    place = np.arange(len(answers.task)) - answers.starts[answers.task]
    crowds = [answers.only(answers.on_gold | (place < votes)) for votes in (1, 3, 4)]
    for crowd, quick in zip(crowds, growing_probabilities(crowds), strict=True):
        own = pooled(crowd).probability[gold:]
        assert np.abs(quick[gold:] - own).mean() < 0.03
        assert score(quick[gold:], truth)["brier"] < 1.07 * score(own, truth)["brier"]


@pytest.mark.parametrize("reversed_workers", [10, 14, 16, 20, 30])
def test_gold_overrules_a_crowd_that_answers_in_reverse(make_log, reversed_workers):
    log = make_log(tasks=3000, gold=600)
    flipped = log.assign(
        label=log["label"].where(log["worker"] >= reversed_workers, 1 - log["label"])
    )
    assert scores(flipped)["brier"] < 1.25 * scores(log)["brier"]


def test_the_same_answers_get_the_same_probability(make_log):
    log = make_log(workers=4, votes=4)
    pattern = log.pivot(index="task", columns="worker", values="label")[100:] @ [1, 2, 4, 8]
    probability = aggregate(log)["probability"][100:]
    assert (probability.groupby(pattern).nunique() == 1).all()
    assert probability.nunique() == pattern.nunique()


def test_a_slider_tells_more_than_its_side(make_log):
    log = make_log(tasks=2000, slider=True)
    assert scores(log)["brier"] < 0.9 * scores(log.drop(columns="probability"))["brier"]


def test_gold_is_scored_at_the_production_prevalence(make_log):
    result = analyse(make_log(tasks=4000, prevalence=0.03, gold=3000))
    measured = result.scores.iloc[0]
    assert measured["miss_rate"] == pytest.approx(result.expected["miss_rate"], abs=0.12)
    assert measured["miss_rate"] > 10 * measured["false_alarm_rate"]


def test_a_large_log_loses_little_by_sampling(make_log, monkeypatch):
    log = make_log(tasks=6000, gold=1000)
    whole = scores(log)["brier"]
    monkeypatch.setattr(folds, "ENOUGH_ANSWERS", 3000)
    assert folds.enough_tasks(index_log(log).answers)[1000:].mean() < 0.15
    assert scores(log)["brier"] < 1.02 * whole
    flipped = log.assign(truth=log["truth"].where(log["task"] != 0, 1))
    assert aggregate(flipped)["crowd_probability"][0] == aggregate(log)["crowd_probability"][0]


@pytest.mark.parametrize("name", ["product", "bluebird", "rte", "sp_amt"])
def test_beats_dawid_skene_on_real_crowds(shared, name):
    log = pd.read_csv(shared / "data" / "crowd" / f"{name}.csv")
    truth = log.groupby("task")["truth"].first()
    gold = truth.groupby(truth).sample(15 if name == "bluebird" else 50, random_state=0)
    log["gold"] = np.isin(log["task"], gold.index)
    ours, peer = scores(log), scores(log, "dawid-skene")
    assert ours["brier"] < peer["brier"] and ours["ece"] < peer["ece"]
