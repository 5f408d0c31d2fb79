"""Drawing, scoring and certifying an audit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binom
from sklearn.metrics import precision_score, recall_score
from typer.testing import CliRunner

import labelsim
from labelsim import InputError, draw_audit, score_audit
from labelsim.analysis.audit.bounds import MEASURES, CheckCounts
from labelsim.analysis.audit.strata import pick, stratify
from labelsim.cli import app


def stream(tasks=20_000, prevalence=0.03, gap=3.0, sureness=1.0, seed=0):
    """Labels whose probabilities are exact at a sureness of 1, and the truths by task."""
    random = np.random.default_rng(seed)
    truth = 1 * (random.random(tasks) < prevalence)
    odds = gap * (gap * (truth - 0.5) + random.normal(size=tasks)) + np.log(
        prevalence / (1 - prevalence)
    )
    names = [f"t{number}" for number in range(tasks)]
    labels = pd.DataFrame({"task": names, "probability": expit(sureness * odds)})
    return labels.assign(label=1 * (odds > 0), source="crowd"), pd.Series(truth, names)


def filled(sample, truth):
    return sample.assign(truth=sample["task"].map(truth))


def labelsim_audit(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)])


@pytest.mark.parametrize("kind", ["exact", "too sure", "noise"])
def test_estimates_are_unbiased_and_intervals_hold_whatever_the_probabilities(kind):
    labels, truth = stream(sureness=4 if kind == "too sure" else 1)
    random = np.random.default_rng(1)
    truth = random.permutation(truth) if kind == "noise" else truth.to_numpy()
    held, prevalences = [], []
    strata = stratify(labels["probability"].to_numpy(), labels["label"].to_numpy(), 300)
    for _ in range(120):
        drawn = pick(strata, random.integers(2**62, size=len(truth)))
        tally = CheckCounts(
            strata.tasks,
            strata.flagged,
            strata.checks,
            np.bincount(strata.of_task[drawn], truth[drawn]).astype(int),
        )
        real, table = tally.measures(np.bincount(strata.of_task, truth)), tally.estimates(draws=500)
        held.append((table["low"] <= real) & (real <= table["high"]))
        prevalences.append(table.at["prevalence", "estimate"])
    assert (np.mean(held, axis=0) > 0.85).all()
    assert np.mean(prevalences) == pytest.approx(
        truth.mean(), abs=4.5 * np.std(prevalences) / 120**0.5
    )
    if kind != "noise":
        assert np.std(prevalences) < np.sqrt(0.03 * 0.97 / 900)


@pytest.mark.parametrize("found", [0, 3, 40])
def test_one_stratum_gives_the_mid_p_interval(found):
    tally = CheckCounts(*(np.array([value]) for value in (10**7, False, 400, found)))
    _, low, high = tally.estimates().loc["prevalence"]

    def beyond(rate, level):
        return binom.cdf(found, 400, rate) - binom.pmf(found, 400, rate) / 2 - level

    assert high == pytest.approx(brentq(beyond, 0, 1, 0.025), rel=0.05)
    assert low == pytest.approx(brentq(beyond, 0, 1, 0.975) if found else 0, rel=0.12)


def test_checking_every_task_gives_the_exact_rates_without_gold():
    labels, truth = stream(400, 0.2, gap=1.5)
    labels.loc[:49, "source"] = "gold"
    labels.loc[50:79, ["source", "label"]] = pd.DataFrame(
        {"source": "review", "label": truth.to_numpy()}
    )
    sample = draw_audit(labels, 10_000)
    assert set(sample["task"]) == set(labels["task"][80:])
    table, label, real = (
        score_audit(labels, filled(sample, truth)),
        labels["label"][50:],
        truth[50:],
    )
    missed = (real.to_numpy() > label).sum()
    rates = [1 - recall_score(real, label), 1 - recall_score(real, label, pos_label=0)]
    assert list(table.index) == MEASURES
    for column in ("estimate", "low", "high"):
        assert table[column].tolist() == pytest.approx(
            [real.mean(), *rates, precision_score(real, label), missed]
        )


@given(st.integers(1, 400), st.integers(10, 500), st.sampled_from([0, 1, 9]), st.integers(0, 99))
@settings(max_examples=50, deadline=None)
def test_every_task_can_be_drawn_and_the_size_is_kept(tasks, size, digits, seed):
    random = np.random.default_rng(seed)
    probability = random.beta(0.3, 1, tasks).round(digits)
    label = 1 * (probability + random.normal(0, 0.1, tasks) > 0.5)
    strata = stratify(probability, label, size)
    drawn = pick(strata, random.integers(2**62, size=tasks))
    assert len(set(drawn)) == len(drawn) == min(size, tasks)
    assert (strata.checks >= np.minimum(strata.tasks, 2)).all()
    assert (strata.flagged[strata.of_task] == label).all()


def test_the_sample_shows_no_label_and_ignores_the_order_of_rows():
    labels, _ = stream()
    sample = draw_audit(labels, 300, seed=3)
    assert list(sample) == ["task", "truth", "audit"]
    assert sample["truth"].isna().all() and sample["audit"].nunique() == 1
    drawn = labels.set_index("task")["probability"][sample["task"]]
    assert abs(np.corrcoef(drawn, range(300))[0, 1]) < 0.15
    pd.testing.assert_frame_equal(draw_audit(labels.sample(frac=1), 300, seed=3), sample)
    assert sample["task"].isin(draw_audit(labels, 300, seed=4)["task"]).mean() < 0.3


def test_the_size_for_a_bound_reaches_it_and_the_forecast_is_near():
    labels, truth = stream(gap=4.0)
    samples = [draw_audit(labels, seed=0, max_miss_rate=0.25)]
    samples += [draw_audit(labels, len(samples[0]), seed) for seed in range(1, 15)]
    bounds = [score_audit(labels, filled(one, truth)).at["miss_rate", "high"] for one in samples]
    assert 0.15 < np.median(bounds) < 0.25
    assert np.median(bounds) == pytest.approx(
        samples[0].attrs["forecast"]["miss_rate"]["high"], abs=0.06
    )
    with pytest.raises(InputError, match=r"No audit is likely to certify a miss rate of 1\.0%"):
        draw_audit(labels, max_miss_rate=0.01)


def test_an_unfinished_sample_counts_as_a_smaller_one():
    labels, truth = stream()
    sample = filled(draw_audit(labels, 600), truth)
    blank = score_audit(labels, sample.assign(truth=sample["truth"].where(sample.index < 100)))
    pd.testing.assert_frame_equal(blank, score_audit(labels, sample[:100]))
    assert "its last 500 tasks had no truth" in blank.attrs["notes"][0]
    whole = score_audit(labels, sample)
    assert np.ptp(blank.loc["prevalence"]) > np.ptp(whole.loc["prevalence"])
    for rows in (0, 5):
        with pytest.raises(InputError, match=f"only {rows} of 600 tasks"):
            score_audit(labels, sample.assign(truth=sample["truth"].where(sample.index < rows)))


def test_a_finished_sample_is_scored_though_every_flagged_task_was_passed_over():
    labels, truth = stream()
    sample = filled(draw_audit(labels, 600), truth)
    flagged = sample["task"].map(labels.set_index("task")["label"]) == 1
    flagged.iloc[-1] = False
    found = score_audit(labels, sample.assign(truth=sample["truth"].mask(flagged)))
    assert found.at["precision", "low"] < 0.1 and found.at["precision", "high"] > 0.9


def test_passing_over_the_misses_cannot_hide_them():
    labels, truth = stream(gap=2.0)
    sample = filled(draw_audit(labels, 600), truth)
    missed = sample["truth"] > sample["task"].map(labels.set_index("task")["label"])
    missed.iloc[-1] = False
    sparing = score_audit(
        labels, sample.assign(truth=sample["truth"].astype(object).mask(missed, "unsure"))
    )
    assert sparing.at["missed", "high"] >= score_audit(labels, sample).at["missed", "high"]
    assert "passed over" in sparing.attrs["notes"][0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda labels, sample: (stream(2000, seed=1)[0], sample), "not drawn from these labels"),
        (lambda labels, sample: (labels[1:], sample), "not drawn from these labels"),
        (lambda labels, sample: (labels.assign(label=0), sample), "not drawn from these labels"),
        (lambda labels, sample: (labels, sample.assign(task=labels["task"])), "was not drawn"),
        (lambda labels, sample: (labels, pd.concat([sample, sample[:1]])), "an earlier row"),
        (lambda labels, sample: (labels, sample.drop(columns="audit")), "audit"),
        (lambda labels, sample: (labels, sample.assign(audit="x")), "the one code"),
        (lambda labels, sample: (labels, sample.assign(truth=["a", "b"] * 50)), "--positive"),
        (lambda labels, sample: (labels, sample.assign(truth=[0] * 98 + [1, 2])), "1 and 0"),
        (lambda labels, sample: (labels.assign(probability=7), sample), "not a probability"),
    ],
)
def test_a_sample_or_labels_that_do_not_fit_are_refused(spoil, cause):
    labels, truth = stream(2000)
    with pytest.raises(InputError, match=cause):
        score_audit(*spoil(labels, filled(draw_audit(labels, 100), truth)))


def test_one_of_many_classes_is_audited_against_the_rest():
    labels, truth = stream(2000, 0.1)
    chance, rest = labels["probability"], (1 - labels["probability"]) / 2
    many = labels.assign(
        label=np.where(labels["label"], "fox", "cat"),
        p_fox=chance,
        p_cat=rest,
        p_dog=rest,
        probability=1,
    )
    with pytest.raises(InputError, match="--positive"):
        draw_audit(many, 100)
    sample = filled(draw_audit(many, 100, positive="fox"), truth)
    named = sample.assign(truth=np.where(sample["truth"], "Fox", ["cat", "dog"] * 50))
    pd.testing.assert_frame_equal(
        score_audit(many, named, positive="fox"), score_audit(labels, sample)
    )
    with pytest.raises(InputError, match=r"'fix'.*none of the classes"):
        score_audit(many, named.replace("Fox", "fix"), positive="fox")


@pytest.mark.parametrize("words", [("0", "1"), ("No", "yes"), ("non-blast", "blast")])
def test_from_labels_to_a_certificate_and_back_as_reviews(tmp_path, words):
    true_labels, truth = stream(600, 0.1, gap=2.0)
    truth.index = [f"={name}" for name in truth.index]
    votes = np.where(true_labels["label"], "blast", "non-blast")
    log = pd.concat(
        pd.DataFrame({"task": truth.index, "worker": one, "label": votes}) for one in "ab"
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    labels, sample, page, out = (tmp_path / name for name in ("l.csv", "s.csv", "c.html", "e.csv"))
    CliRunner().invoke(app, ["aggregate", str(tmp_path / "log.csv"), "--out", str(labels)])
    drawn = labelsim_audit("draw", labels, "--size", 100, "--out", sample)
    assert "With 100 checks of 600 tasks, expect" in drawn.output

    table = pd.read_csv(sample)
    checked = truth[table["task"].str.lstrip("'")]
    table.assign(truth=np.array(words)[checked]).sample(frac=1).to_csv(sample, sep=";", index=False)
    assert labelsim_audit("draw", labels, "--size", 100, "--out", sample).exit_code == 2
    scored = labelsim_audit("score", labels, sample, "--out", out, "--certificate", page)
    assert "An expert checked 100 of 600 tasks" in scored.output
    assert table["audit"][0] in page.read_text()
    in_python = score_audit(labelsim.aggregate(log), table.assign(truth=checked.to_numpy()))
    np.testing.assert_allclose(pd.read_csv(out, index_col=0), in_python)

    again = labelsim.aggregate(log, reviews=sample).set_index("task").loc[checked.index]
    assert (again["source"] == "review").all() and (again["label"] == checked).all()


def test_a_sample_that_was_drawn_before_is_drawn_again():
    """Scoring relies on it, so a change here needs a new first part of the audit's code."""
    probability = np.linspace(0, 1, 500) ** 9
    labels = pd.DataFrame({"task": range(500), "probability": probability})
    sample = draw_audit(labels.assign(label=1 * (probability > 0.5)), 60, seed=7)
    assert sample["audit"][0] == "a1-60-7-5653150a0c"
    assert sample["task"][:5].tolist() == [351, 243, 447, 471, 466]


@pytest.mark.parametrize("named", ["task", "file"])
def test_the_expert_sees_each_tasks_own_cells_and_no_hint_at_its_class(named):
    labels, truth = stream(200, 0.1)
    names = labels["task"].to_numpy()
    cells = {"image": [f"{name}.png" for name in names], named: names, "Score": 0.5}
    tasks = pd.DataFrame(cells).assign(truth=truth.to_numpy(), label=1)[::-1]
    sample = draw_audit(labels, 50, tasks=tasks)
    assert list(sample) == ["task", "image", "truth", "audit"] and sample["truth"].isna().all()
    assert list(sample["image"]) == [f"{name}.png" for name in draw_audit(labels, 50)["task"]]
    with pytest.raises(InputError, match="lacks"):
        draw_audit(labels, 50, tasks=tasks[:20])
