import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import labelsim
from labelsim import ScenarioError
from labelsim.analysis.power import smallest_experiment
from labelsim.cli import app
from labelsim.workflows.power import power

NORMAL = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)
PEOPLE = {
    "tasks": {"count": 100, "prevalence": 0.3},
    "contest": {"response": "binary", "min_trials": 0, "prizes": []},
    "crowd.people": {"count": 12, "trials": 100},
    "labels": {"votes": 3, "methods": ["mean"]},
}


@pytest.mark.parametrize(
    ("effect", "target", "alpha"), [(1, 0.8, 0.05), (0.5, 0.8, 0.05), (-0.3, 0.9, 0.01)]
)
def test_sizes_agree_with_the_noncentral_t(effect, target, alpha):
    n = np.arange(3, 2000)
    exact = stats.nct.sf(stats.t.isf(alpha / 2, 2 * n - 2), 2 * n - 2, abs(effect) * np.sqrt(n / 2))
    random = np.random.default_rng(0)
    sizes = [smallest_experiment(NORMAL, NORMAL + effect, target, alpha, random) for _ in range(5)]
    assert np.mean([size.per_arm for size in sizes]) == pytest.approx(
        n[exact >= target][0], rel=0.08
    )


def test_no_size_finds_a_difference_that_is_not_there():
    same = np.array([0.5, 0.5, np.nan])
    assert smallest_experiment(same, same, 0.8, 0.05, np.random.default_rng(0)).per_arm is None


def test_experiments_of_the_proposed_size_find_the_difference_four_times_in_five():
    arms = {"sweep": {"gold.prevalence": [0.2, 0.8]}}
    sizes = power(labelsim.load_scenario("plan", PEOPLE | arms), jobs=1).sizes.set_index("stage")
    people = int(sizes.loc["individual", "per_arm"])

    def miss_rates(prevalence, seed):
        own = {"gold.prevalence": prevalence, "crowd.people.count": people, "seed": seed}
        answers = labelsim.simulate(labelsim.load_scenario("plan", PEOPLE | own))
        positives = answers[~answers["gold"] & (answers["truth"] == 1)]
        return 1 - positives.groupby("worker")["label"].mean()

    tests = [
        stats.ttest_ind(miss_rates(0.2, seed), miss_rates(0.8, seed + 1000), equal_var=False)
        for seed in range(400)
    ]
    assert 0.68 < np.mean([test.pvalue < 0.05 for test in tests]) < 0.92
    assert sizes.loc["crowd", "unit"] == "contests" and sizes.loc["crowd", "difference"] < 0


def test_arms_that_do_not_differ_get_no_size():
    sized = power(labelsim.load_scenario("plan", PEOPLE | {"sweep": {"name": ["a", "b"]}}), jobs=1)
    assert pd.isna(sized.sizes["per_arm"]).all()
    assert "cannot be told from none" in sized.findings[1]


def test_mistakes_are_refused():
    with pytest.raises(ScenarioError, match="did you mean 'miss_rate'"):
        power("feedback-prevalence", "misrate")
    with pytest.raises(ScenarioError, match="alpha < power"):
        power("feedback-prevalence", target=80)
    done = CliRunner().invoke(app, ["power", "plan"])
    assert done.exit_code == 2 and "add a sweep" in done.output
