import pytest

from labelsim.report.run.caveats import unchecked

BURSTS = [{"trials": 20, "gold_share": 0.9}, {"trials": 80, "feedback": "none"}]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"tasks.prevalence": 0.02, "gold.prevalence": 0.1, "contest.miss_weight": 2.0}, None),
        ({"gold.prevalence": 0.02, "gold.feedback": False}, None),
        ({"tasks.prevalence": 0.005}, "a production prevalence outside 1.4%"),
        ({"tasks.periods": [0.3, 0.005]}, "a production prevalence"),
        ({"tasks.prevalence": 0.02, "tasks.feedback": True}, "feedback at a prevalence"),
        ({"gold.prevalence": 0.02}, "feedback at a prevalence outside 8% to 80%"),
        ({"contest.told": 0.02}, "an announced prevalence"),
        ({"contest.blocks": [{"trials": 9, "miss_weight": 5.0}]}, "a miss weight"),
        ({"contest.blocks": BURSTS}, "fades"),
        ({"crowd.people.fatigue": 0.1}, "tire"),
    ],
)
def test_only_what_no_real_people_have_checked_is_called_unchecked(scenario, settings, words):
    reasons = list(unchecked(scenario(settings)))
    assert [words in reason for reason in reasons] == [True] if words else not reasons
