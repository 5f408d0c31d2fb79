import numpy as np
import pandas as pd
import pytest

import labelsim
from labelsim.engine.contests import play
from labelsim.engine.runner import open_runner
from labelsim.papers.prevalence import claims, people, twins
from labelsim.papers.prevalence import reproduction as prevalence
from labelsim.papers.prevalence.default_crowd import with_crowd
from labelsim.papers.prevalence.studies import BLOCKS, Studies, conditions
from labelsim.papers.scorecard import exceeds, near


def test_study_1a_follows_the_paper():
    table = labelsim.simulate("study1a")
    blocks = table.groupby(["worker", (table["trial"] - 1) // 48])["truth"].sum().unstack()
    assert blocks.shape == (39, 21)
    assert (np.sort(blocks) == np.repeat([12, 24, 36], 7)).all()
    assert len(blocks.drop_duplicates()) == 39
    assert table["task"].nunique() == 300
    assert not table["feedback"].any()


def test_study_1b_follows_the_paper():
    table = labelsim.simulate("study1b")
    blocks = table.groupby(["worker", (table["trial"] - 1) // 80])["truth"].sum().unstack()
    assert blocks.value_counts().to_dict() == {(40, 40, *[8] * 12): 29, (40, 40, *[72] * 12): 28}


def test_study_2_follows_the_paper():
    designs = []
    for name, scenario in conditions().items():
        if not isinstance(name, str):
            tasks = play(scenario, 0).outcome.tasks
            designs.append(
                (*name, scenario.people, tasks.gold, len(set(tasks.source)), int(tasks.truth.sum()))
            )
    assert designs == [
        ("binary", 0.2, 75, 580, 532, 266),
        ("binary", 0.5, 67, 232, 532, 266),
        ("probability", 0.2, 75, 580, 532, 266),
        ("probability", 0.5, 73, 232, 532, 266),
    ]


def test_a_check_can_miss():
    assert near("P", "fitted", "", 0.5, [0.53, 0.53]).verdict == "holds"
    assert near("P", "fitted", "", 0.5, [0.55, 0.55]).verdict == "misses"
    assert exceeds("P", "fitted", "", [1.1, 5.2, 9.1], [1, 5, 9]).verdict == "misses"
    assert exceeds("P", "fitted", "", [1.1, 5.11, 9.1], [1, 5, 9]).verdict == "holds"


def test_p8_misses_where_recalibration_changes_a_persons_errors():
    quick = conditions({"replicates": 3, "labels.sizes": []})
    timid = {"slider_gain": 0.3, "yes_boost": 5.0}
    arms = {name: with_crowd(arm, timid) for name, arm in quick.items() if name not in BLOCKS}
    with open_runner(jobs=1) as runner:
        checks = claims._individuals(Studies(arms, runner))
    assert "misses" in [check.verdict for check in checks if check.published == "alike"]


def test_the_scorecard_on_a_seed_that_no_fit_used(tmp_path, monkeypatch):
    monkeypatch.setattr(
        prevalence, "conditions", lambda given: conditions(given | {"replicates": 40})
    )
    labelsim.reproduce("prevalence", tmp_path, seed=424, jobs=1)
    card = pd.read_csv(tmp_path / "scorecard.csv")
    assert list(card)[:7] == ["claim", "published", "ours", "low", "high", "role", "verdict"]
    assert list(card["claim"].unique()) == [f"P{n}" for n in range(1, 17)]
    assert set(card.loc[card["role"] == "fitted", "claim"]) == {"P3", "P6", "P7", "P9", "P10"}
    # docs/validation.md gives how often each of the others holds.
    steady = card[card["claim"].isin(["P1", "P2", "P14", "P16"])]
    assert set(steady["verdict"]) == {"holds"}
    # Forty contests leave these too near their bounds for a verdict, so each gets more room.
    rates = card[card["claim"].isin(["P7", "P9", "P11", "P12"]) & (card["published"] != "above 0")]
    room = 0.03 + 2 * (rates["high"] - rates["ours"])
    assert ((rates["ours"] - rates["published"].astype(float)).abs() < room).all()
    assert card.loc[card["claim"] == "P10", "ours"].item() > 0.04
    assert len(list(tmp_path.glob("figures/*.png"))) == 9


@pytest.mark.parametrize(
    ("check", "within"),
    [
        (people.under_feedback, 0.03),
        (people.when_paid, 0.04),
        (people.on_a_rare_stream, 0.05),  # its real miss rate has a standard error of 0.047
        (twins.feedback_or_not, 0.05),
    ],
)
def test_left_out_conditions_are_predicted(shared, check, within):
    table = pd.DataFrame(check(shared / "data").predictions)
    assert (table["model"] - table["real"]).abs().mean() < within


def test_without_feedback_the_effect_reverses(shared):
    falling, stable = people.without_feedback(shared / "data").predictions
    assert falling.model > stable.model + 0.04
    assert [falling.model, stable.model] == pytest.approx([falling.real, stable.real], abs=0.05)
