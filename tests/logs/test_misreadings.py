"""Logs that are easily taken for something else are read rightly, or asked about."""

import itertools

import pytest


def log_of(answers):
    return [{"task": "t", "worker": at, "label": word} for at, word in enumerate(answers.split())]


@pytest.mark.parametrize("word", ["(blank)", "<empty>", "[Blank]"])
def test_a_spreadsheets_word_for_an_empty_cell_is_no_answer(save, read, votes, word):
    assert votes(read(save(log_of(f"cat {word} dog")), "--positive cat")) == "t:10"


def test_pass_beside_other_classes_may_be_a_turn_given_up(save, read, votes):
    log = read.following(save(log_of("cat pass dog")), "--skip pass", words="--positive cat")
    assert votes(log) == "t:10"


@pytest.mark.parametrize(
    ("answers", "right"), [("fail pass rework", "t:100"), ("flag pass pass", "t:100")]
)
def test_pass_is_a_class_where_it_is_a_verdict(save, read, votes, answers, right):
    assert votes(read(save(log_of(answers)), f"--positive {answers.split()[0]}")) == right


def test_a_person_who_writes_initials_is_neither_left_out_nor_always_no(save, read, votes):
    path = save("id,Ann,Bo,Cy / a,spam,spam,S / b,ham,spam,H / c,ham,ham,H / d,ham,ham,S")
    everyone = "--worker Ann --worker Bo --worker Cy"
    log = read.following(path, everyone, "--positive S", words="--positive spam")
    assert votes(log) == "a:111 b:010 c:000 d:001"


def test_a_stray_mark_does_not_turn_a_positive_into_a_no(save, read, votes):
    path = save(log_of("spam ham spam!"))
    assert votes(read.following(path, "--positive 'spam!'", words="--positive spam")) == "t:101"


def test_plain_files_pasted_under_one_name_are_asked_about(save, read, votes):
    path = save("task,worker,label / a,me,1 / b,me,0 / c,me,1 / a,me,0 / b,me,0 / c,me,1")
    read.offers(path)
    assert "pasted together" in read.message and "--task task" in read.message
    assert votes(read(path, "--task task")) == "a:1 b:0 c:1"


def test_columns_that_never_agree_may_be_one_persons_questions(save, read):
    unrelated = list(itertools.product((0, 1), repeat=3)) * 8
    rows = [
        {"id": f"t{at}", "spam": spam, "rude": rude, "urgent": urgent}
        for at, (spam, rude, urgent) in enumerate(unrelated)
    ]
    log = read.following(save(rows), "--label rude --task id --worker '(file)'")
    assert log["label"].tolist() == [row["rude"] for row in rows]
    assert len(read.following(save(rows), "--worker spam --worker rude --worker urgent")) == 192
