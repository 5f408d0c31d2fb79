import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor

import labelsim
from labelsim.planner import search, surrogate
from labelsim.planner.finals import Finals, undominated
from labelsim.planner.space import branches
from labelsim.scenarios.draws import Draws
from labelsim.sim.tasks import positives_among


def test_the_surrogate_recovers_a_curve_and_the_spread_around_it():
    random = np.random.default_rng(0)
    places, new = random.normal(size=(1200, 2)), np.array([[0.0, 0.0], [0.5, -0.5]])

    def curve(at):
        return np.sin(at[:, :1]) + 0.3 * at[:, 1:] ** 2

    outcomes = curve(places) + [0.01, 0.3] * random.normal(size=places.shape)
    mean, spread = surrogate.Surrogate(places, np.arange(len(places)), outcomes).predict(new)
    np.testing.assert_allclose(mean, curve(new).repeat(2, axis=1), atol=0.12)
    np.testing.assert_allclose(spread, [[0.01, 0.3]] * 2, rtol=0.3)
    peer = GaussianProcessRegressor(alpha=0.09).fit(places, outcomes[:, 1])
    np.testing.assert_allclose(mean[:, 1], peer.predict(new), atol=0.1)


def test_the_search_finds_a_known_optimum_under_a_limit(monkeypatch):
    """Of 400 positives each is missed with a chance of 0.3 / votes, and a vote costs 100."""
    random = np.random.default_rng(0)

    def play(runner, orders):
        for order in orders:
            votes = order.scenario.labels.votes
            rate = random.binomial(400, 0.3 / votes) / 400
            own = {"miss_rate": rate, "positives": 400, "negatives": 1000, "spend": 100 * votes}
            own = dict.fromkeys(search._METRICS, 0.0) | own
            yield {name: np.array([[value]], float) for name, value in own.items()}

    monkeypatch.setattr(search, "play", play)
    one = {"routings": ["fixed"], "responses": ["binary"], "methods": ["mean"], "thresholds": [0.5]}
    limited = {"plan": one | {"max_miss_rate": 0.05, "votes": [3, 5, 7, 9, 12, 16]}}
    scenario = labelsim.load_scenario("plan", limited | {"costs.miss": 1.0})
    [region] = search.search(scenario, branches(scenario, 750), None, 150)
    held = stats.binom.cdf(20, 400, 0.3 / np.array([7, 9]))
    assert held[0] < 0.9 < held[1] and region.best["policy"].votes == 9
    assert region.best["limits_held"] == pytest.approx(held[1], abs=0.05)
    assert region.best["cost"] == pytest.approx(900 + 400 * 0.3 / 9, rel=0.02)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_undominated_points_are_those_that_nothing_beats(points):
    beaten = [any(p != q and q[0] <= p[0] and q[1] <= p[1] for q in points) for p in points]
    assert (~undominated(*np.array(points).T)).tolist() == beaten


@settings(max_examples=25)
@given(st.integers(1, 500), st.floats(0, 1), st.integers(1, 2000))
def test_no_policy_needs_more_positives_than_exist(cap, prevalence, count):
    gold = {"gold.prevalence": prevalence, "gold.count": count, "plan.max_gold_positives": cap}
    narrow = {"plan.routings": ["fixed"], "plan.votes": [3], "plan.gold_shares": [0.2]}
    branch, _ = branches(labelsim.load_scenario("plan", gold | narrow), 750)
    for offset in 2 * Draws(1).stream("places").normal(size=(30, len(branch.rungs))):
        if policy := branch.at(branch.start + offset):
            assert positives_among(policy.gold_count, policy.gold_prevalence) <= cap


@pytest.mark.parametrize(("broken", "winner"), [(2, "cheap"), (5, "dear")])
def test_a_cheaper_rival_plays_on_unless_a_glance_clearly_breaks_the_limits(broken, winner):
    finals = Finals(labelsim.load_scenario("plan"), None, 200)
    held = np.arange(200) >= np.array([[0], [broken]])
    whole = {
        name: pd.DataFrame({"cost": cost, "limits_held": 1.0 * own, "miss_rate": 0.1 * ~own})
        for name, cost, own in zip(("dear", "cheap"), (500, 400), held, strict=True)
    }
    finals.played = {"dear": whole["dear"], "cheap": whole["cheap"][:16]}
    finals.play = lambda names, count: finals.played.update({names[0]: whole[names[0]][:count]})
    assert finals.winner() == winner
