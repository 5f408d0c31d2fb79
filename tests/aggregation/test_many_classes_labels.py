from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from typer.testing import CliRunner

import labelsim
from labelsim.cli import app
from labelsim.logs.errors import InputError

NAMES = np.array(["ant", "bee", "cat", "dog"])
COLUMNS = [f"p_{name}" for name in NAMES]
METHODS = ["pooled", "dawid-skene", "mean"]


def crowd(tasks=1500, votes=5, shares=(0.4, 0.3, 0.2, 0.1), knows=0.7, spammers=0, seed=0):
    """Each of 20 or more workers knows the class or guesses; a spammer always says `ant`."""
    random = np.random.default_rng(seed)
    truth = random.choice(4, tasks, p=shares)
    task = np.repeat(np.arange(tasks), votes)
    worker = random.random((tasks, max(votes, 20))).argsort(axis=1)[:, :votes].ravel()
    guess = random.integers(4, size=len(task))
    label = np.where(random.random(len(task)) < knows, truth[task], guess) * (worker >= spammers)
    log = pd.DataFrame({"task": task, "worker": worker, "label": NAMES[label]})
    return log, pd.Series(NAMES[truth])


def model_scores(truth, lead=2.5):
    logits = lead * (truth.to_numpy()[:, None] == NAMES)
    return logits + np.random.default_rng(1).normal(size=logits.shape)


def as_table(chances):
    return pd.DataFrame(chances, columns=COLUMNS).rename_axis("task")


def accuracy(labels, truth):
    return (labels.set_index("task")["label"][truth.index] == truth).mean()


def brier(labels, truth):
    return ((labels[COLUMNS] - (truth.to_numpy()[:, None] == NAMES)) ** 2).sum(axis=1).mean()


@pytest.mark.parametrize("method", METHODS)
def test_labels_give_the_truth_where_known_and_the_crowds_view_beside_it(method):
    log, truth = crowd(300)
    known = {"gold": truth[:40], "reviews": truth[40:60]}
    labels = labelsim.aggregate(log, method, **known)
    assert labels["source"].tolist() == ["gold"] * 40 + ["review"] * 20 + ["crowd"] * 240
    assert labels["label"][:60].equals(truth[:60]) and (labels["probability"][:60] == 1).all()
    np.testing.assert_allclose(labels[COLUMNS].sum(axis=1), 1, atol=1e-12)
    assert labels["probability"].equals(labels[COLUMNS].max(axis=1))
    assert ("p_" + labels["label"]).equals(labels[COLUMNS].idxmax(axis=1))

    other = truth[:40].where(truth[:40].index != 3, NAMES[truth[3] != NAMES][0])
    before, after = (labelsim.analyse(log, method, gold=gold) for gold in (truth[:40], other))
    np.testing.assert_equal(before.crowd_probability[3], after.crowd_probability[3])


def test_mean_is_the_share_of_votes():
    log, _ = crowd(50)
    expected = pd.crosstab(log["task"], log["label"], normalize="index")
    np.testing.assert_allclose(labelsim.aggregate(log, "mean")[COLUMNS], expected, atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("votes", "knows"), [(5, 0.75), (35, 0.35)])
def test_dawid_skene_agrees_with_crowd_kit(votes, knows):
    log, _ = crowd(votes=votes, knows=knows)
    expected = pytest.importorskip("crowdkit.aggregation").DawidSkene().fit_predict_proba(log)
    gap = labelsim.aggregate(log, "dawid-skene")[COLUMNS] - expected[NAMES].to_numpy()
    assert gap.abs().to_numpy().mean() < 0.005


def test_pooled_comes_near_the_posterior_that_knows_the_workers():
    log, truth = crowd(spammers=7)
    honest = log[log["worker"] >= 7]
    votes = pd.crosstab(honest["task"], honest["label"]).reindex(truth.index, fill_value=0)
    exact = softmax(votes * np.log(0.775 / 0.075) + np.log([0.4, 0.3, 0.2, 0.1]), axis=1)
    result = labelsim.analyse(log)
    assert brier(result.labels, truth) < brier(as_table(exact), truth) + 0.03
    assert result.workers["flag"].tolist() == ["always one answer"] * 7 + [""] * 13
    true = truth.value_counts(normalize=True)[NAMES]
    assert true.between(result.estimates["low"], result.estimates["high"]).all()
    assert (result.estimates["high"] - result.estimates["low"]).max() < 0.45


def test_lone_answers_are_believed_even_of_a_rare_class():
    log, _ = crowd(votes=1, shares=(0.9, 0.06, 0.03, 0.01), knows=0.97)
    labels = labelsim.aggregate(log)
    assert labels["label"].equals(log["label"])
    assert any(note.startswith("Nothing could be checked") for note in labels.attrs["notes"])


def test_gold_says_nothing_of_the_shares():
    log, truth = crowd(3000, shares=(0.3, 0.3, 0.1, 0.3))
    gold = truth[truth == "dog"][60:]
    result = labelsim.analyse(log, gold=gold)
    assert "as gold: they show how each class is answered" in result.notes[-1]
    found = result.estimates["estimate"]
    true = truth.drop(gold.index).value_counts(normalize=True)[NAMES]
    np.testing.assert_allclose(found, true, atol=0.03)


def test_gold_unmasks_a_majority_that_agrees_on_wrong_answers():
    log, truth = crowd(votes=7, knows=0.85)
    swapped = log["label"].map({"ant": "bee", "bee": "cat", "cat": "dog", "dog": "ant"})
    log["label"] = log["label"].where(log["worker"] >= 13, swapped)
    assert accuracy(labelsim.aggregate(log), truth) < 0.4
    assert accuracy(labelsim.aggregate(log, gold=truth[:120]), truth[120:]) > 0.9


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("picked", ["doubtful", "one label", "corrections"])
def test_reviews_that_were_picked_by_the_answers_do_no_harm(picked, bare):
    ratios = [brier_after_reviews(picked, bare, seed) for seed in range(5)]
    assert np.mean(ratios) < 1.1


def brier_after_reviews(picked, bare, seed):
    """That of the other tasks, as a share of what it was before."""
    log, truth = crowd(2500, votes=4, knows=0.6, seed=seed)
    before = labelsim.aggregate(log)
    tasks = {
        "doubtful": before.nsmallest(200, "probability"),
        "one label": before[before["label"] == "dog"][:200],
        "corrections": before[before["label"] != truth][:200],
    }[picked].index
    given = {"reviews": truth[tasks]}
    if bare:
        log, given = log.assign(truth=log["task"].map(truth[tasks])), {}
    after = labelsim.aggregate(log, **given)
    assert (after["source"][tasks] == "review").all()
    rest = truth.drop(tasks)
    return brier(after.drop(tasks), rest) / brier(before.drop(tasks), rest)


def test_a_cost_keeps_a_rare_class_from_being_voted_away():
    log, truth = crowd(4000, votes=3, shares=(0.5, 0.3, 0.17, 0.03), knows=0.55)
    plain, dear = (labelsim.aggregate(log, miss_cost=costs) for costs in ({}, {"DOG": 20}))
    rare = truth[truth == "dog"]
    assert accuracy(dear, rare) > accuracy(plain, rare) + 0.15
    assert dear[COLUMNS].equals(plain[COLUMNS])
    assert ("p_" + dear["label"]).equals((dear[COLUMNS] * [1, 1, 1, 20]).idxmax(axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"miss_cost": {"dgo": 2}}, "Did you mean 'dog'"),
        ({"miss_cost": {"dog": 0}}, "above 0"),
        ({"miss_cost": 5}, "--miss-cost dog=10"),
        ({"threshold": 0.2}, "no threshold"),
        ({"method": "crowd-llo"}, "takes two"),
        ({"miss_cost": {"dog": 2}, "positive": "dog"}, "one number"),
    ],
)
def test_options_for_the_wrong_number_of_classes_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        labelsim.aggregate(crowd(30)[0], **options)


@pytest.mark.parametrize(
    "distort",
    [
        lambda logits: softmax(logits, axis=1),
        lambda logits: softmax(8 * logits, axis=1).round(4),
        lambda logits: softmax(logits / 100, axis=1),
        lambda logits: -30 * logits,
        lambda logits: softmax(np.roll(logits, 1, axis=1), axis=1),
    ],
    ids=["plain", "too sure", "too flat", "reversed", "wrong classes"],
)
def test_scores_help_however_they_are_distorted_and_label_unanswered_tasks(distort):
    log, truth = crowd(votes=2)
    log, answered = log[log["task"] < 1000], truth[:1000]
    labels = labelsim.aggregate(log, scores=as_table(distort(model_scores(truth))))
    assert brier(labels[:1000], answered) < 0.6 * brier(labelsim.aggregate(log), answered)
    assert accuracy(labels, truth[1000:]) > 0.8 and not labels["votes"][1000:].any()


@pytest.mark.parametrize("votes", [1, 3])
@pytest.mark.parametrize("scale", [0, 5], ids=["constant", "noise"])
def test_useless_scores_do_no_harm(scale, votes):
    ratios = []
    for seed in range(5):
        log, truth = crowd(votes=votes, seed=seed + 2)
        scores = as_table(softmax(scale * model_scores(truth, lead=0), axis=1))
        labels = labelsim.aggregate(log, scores=scores)
        ratios.append(brier(labels, truth) / brier(labelsim.aggregate(log), truth))
    assert np.mean(ratios) < 1.05


def test_agreeing_with_a_suggestion_is_no_fresh_evidence():
    log, truth = crowd(20_000, votes=4)
    random = np.random.default_rng(3)
    log["score"] = NAMES[model_scores(truth, lead=1.3).argmax(axis=1)][log["task"]]
    log["shown"] = random.random(len(log)) < 0.8
    log["label"] = log["label"].mask(log["shown"] & (random.random(len(log)) < 0.7), log["score"])
    told, blind = labelsim.aggregate(log), labelsim.aggregate(log.drop(columns="shown"))
    assert blind["probability"].mean() - accuracy(blind, truth) > 0.12
    assert abs(told["probability"].mean() - accuracy(told, truth)) < 0.09
    assert brier(told, truth) < 0.8 * brier(blind, truth)


def test_with_every_truth_known_the_tables_are_plain_counts():
    log, truth = crowd(400)
    log["label"] = log["label"].mask((log["worker"] == 0) & (log["label"] == "bee"), "cat")
    log["truth"] = log["task"].map(truth)
    result = labelsim.analyse(log, "mean")
    expected = confusion_matrix(log["truth"], log["label"], normalize="true")
    np.testing.assert_allclose(result.answer_confusions, expected, atol=1e-6)
    voted = labelsim.aggregate(log.drop(columns="truth"), "mean")["label"]
    np.testing.assert_allclose(result.confusions, confusion_matrix(truth, voted))
    own, record = log[log["worker"] == 0], result.workers.iloc[0]
    assert record["accuracy"] == pytest.approx((own["label"] == own["truth"]).mean())
    assert record["kappa"] == pytest.approx(cohen_kappa_score(own["label"], own["truth"]))
    assert record[["overuses", "mistakes", "mistakes_for"]].tolist() == ["cat", "bee", "cat"]


def test_the_command_writes_labels_workers_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, truth = crowd(200, spammers=2)
    log.assign(truth=log["task"].map(truth[:40])).replace("ant", "<b>$a$").to_csv(
        "log.csv", index=False
    )
    words = "aggregate log.csv --out labels.csv --workers w.csv --report r.html --miss-cost dog=4"
    done = CliRunner().invoke(app, words.split())
    assert done.exit_code == 0, done.output
    assert "Labelled 200 tasks (40 gold)" in done.output and "are wrong" in done.output
    expected = labelsim.aggregate("log.csv", miss_cost={"dog": 4})
    assert pd.read_csv("labels.csv")["label"].equals(expected["label"])
    assert len(pd.read_csv("w.csv")) == 20
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Confusions" in page and "&lt;b&gt;$a$" in page and "<b>" not in page
    again = labelsim.aggregate("log.csv", gold="labels.csv")
    assert again["label"].equals(expected["label"])


def test_pooled_beats_dawid_skene_on_real_logs(shared):
    losses = {"pooled": 0.0, "dawid-skene": 0.0}
    for name in ("dog", "music", "weather", "adult"):
        log = pd.read_csv(shared / "data" / "classes" / f"{name}.csv")
        truth = log.pop("truth").groupby(log["task"]).first().dropna()
        for method in losses:
            given = labelsim.aggregate(log, method).set_index("task").filter(like="p_")
            missed = given.loc[truth.index] - pd.get_dummies(truth).to_numpy()
            losses[method] += (missed**2).sum(axis=1).mean()
    assert losses["pooled"] < 0.82 * losses["dawid-skene"]
