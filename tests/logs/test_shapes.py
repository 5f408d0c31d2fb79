"""Rows that hold several items or questions, JSON or options; and columns that pass for others."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelsim.logs.errors import InputError
from labelsim.logs.reading import read_log

YES_NO = ["no", "yes"]


def hits(cells, count=2):
    """Two workers on each HIT, who both answer `cells(hit)`."""
    return [{"HITId": f"H{h}", "WorkerId": w, **cells(h)} for h in range(count) for w in "uv"]


def numbered(name, values, first=1):
    return {name.format(at): value for at, value in enumerate(values, first)}


def photos(hit, name="Input.img{}", first=1):
    return numbered(name, [f"p{3 * hit + at}" for at in range(3)], first)


def said(hit, name="Answer.img{}", words=YES_NO):
    return numbered(name, [words[at == hit] for at in range(3)])


ITEMS = "p0:11 p1:00 p2:00 p3:00 p4:11 p5:00"


@pytest.mark.parametrize(
    "cells",
    [
        lambda h: photos(h) | said(h),
        lambda h: photos(h, "Input.image_url_{}") | said(h, "Answer.Q{}Answer"),
        lambda h: photos(h, first=0) | said(h),
        lambda h: {name.removesuffix("1"): v for name, v in (photos(h) | said(h)).items()},
        lambda h: {f"{n[:-1]}_{' abc'[int(n[-1])]}": v for n, v in (photos(h) | said(h)).items()},
        lambda h: photos(h) | said(h) | {"Input.set": f"s{h}", "Answer.set": f"s{h}"},
        lambda h: photos(h) | said(h, words=["", "on"]),
        lambda h: photos(h) | {f"Answer.img{h + 1}": "on"},
        lambda h: photos(h) | said(h) | {"Answer.comments": "thank you"},
        lambda h: numbered("Input.kind{}", "aab") | photos(h, "Input.url{}") | said(h),
        lambda h: (
            numbered("Input.text{}", (f"text {h}{at}" for at in range(3)))
            | photos(h, "Input.id{}")
            | said(h, "Answer.q{}")
        ),
        lambda h: (
            photos(h)
            | said(h, "Answer.q{}.yes", [False, True])
            | said(h, "Answer.q{}.no", [True, False])
        ),
        lambda h: (
            photos(h)
            | {"Answer.taskAnswers": [said(h, "q{}", [{"label": "no"}, {"label": "yes"}])]}
        ),
        lambda h: {
            "Answer.all": [{"id": f"p{3 * h + at}", "label": YES_NO[at == h]} for at in range(3)]
        },
        lambda h: {f"Answer.p{3 * h + at}": YES_NO[at == h] for at in range(3)},
    ],
)
def test_several_items_in_a_row_are_each_a_task(save, read, votes, cells):
    assert votes(read(save(hits(cells)))) == ITEMS


@pytest.mark.parametrize(
    "words", ["--label img1", "--label img", "--label Answer.img2 --task img2"]
)
def test_naming_one_item_of_a_row_reads_them_all(save, read, votes, words):
    assert votes(read(save(hits(lambda h: photos(h) | said(h))), words)) == ITEMS


def test_items_keep_their_truths_and_an_unfilled_place_is_no_task(save, read, votes):
    rows = hits(lambda h: photos(h) | said(h) | numbered("Input.truth{}", [YES_NO[not h], "", ""]))
    rows[2:] = [row | {"Input.img3": "", "Answer.img3": ""} for row in rows[2:]]
    log = read(save(rows))
    assert votes(log) == ITEMS.removesuffix(" p5:00")
    assert log.dropna().groupby("task")["truth"].first().to_dict() == {"p0": 1, "p3": 0}
    assert not any("Dropped" in note for note in log.attrs["notes"])


def test_an_item_in_the_rows_of_several_hits_is_one_task(save, read):
    def cells(h):
        return numbered("Input.url{}", [f"p{(h + at) % 4}" for at in range(3)]) | said(
            0, "Answer.q{}"
        )

    assert set(read(save(hits(cells, count=8)))["task"]) == {"p0", "p1", "p2", "p3"}


def test_several_questions_about_several_items(save, read, votes):
    path = save(hits(lambda h: photos(h) | said(h, "Answer.q{}_1") | said(2, "Answer.q{}_2")))
    assert votes(read.following(path, "--label 'Answer.q#_1'")) == ITEMS


def test_numbered_answers_alone_may_be_items_or_questions(save, read, votes):
    path = save(hits(lambda h: said(h, "Answer.q{}")))
    assert votes(read.following(path, "--label Answer.q1")) == "H0:11 H1:00"
    log = read.following(path, "--label 'Answer.q#'")
    assert votes(log) == "H0/1:11 H0/2:00 H0/3:00 H1/1:00 H1/2:11 H1/3:00"


def test_two_questions_about_a_pair_of_sentences_are_not_two_items(save, read, votes):
    def pair(h):
        return numbered("Input.s{}", [f"a{h}", f"b{h}"]) | numbered("Answer.q{}", [YES_NO[h], "no"])

    assert votes(read.following(save(hits(pair)), "--label Answer.q1")) == "H0:00 H1:11"


def test_items_that_are_pairs_are_not_merged_by_either_half(save, read):
    def cells(h):
        halves = numbered("Input.left{}", "aab") | numbered("Input.right{}", ["xyx", "zwy"][h])
        return halves | said(h, "Answer.same{}")

    assert read(save(hits(cells)))["task"].nunique() == 6


@pytest.mark.parametrize(
    "rows",
    [
        "worker,item1,label1,item2,label2 / u,a,1,b,0 / v,b,1,a,1",
        "task,worker1,label1,worker2,label2 / a,u,1,v,1 / b,v,1,u,0",
        "worker,a,b / u,1,0 / v,1,1",
        "task,worker,question,label / a,u,1,1 / a,v,1,1 / b,u,2,0 / b,v,2,1",
        "task,worker,label,status / a,u,1,Approved / a,v,1, / a,x,0,Rejected / b,u,0, / b,v,1,",
        "task,worker,label,AssignmentStatus / a,u,1, / a,v,1, / c,x,0,Rejected / b,u,0, / b,v,1,",
        "task,task_id,worker,label,note,note / a,1,u,1,, / a,1,v,1,, / b,2,u,0,, / b,2,v,1,x,y",
    ],
)
def test_plain_tables_take_the_same_steps(save, read, votes, rows):
    assert votes(read(save(rows))) == "a:11 b:01"


def test_a_row_for_each_question_is_asked(save, read, votes):
    path = save("task,worker,question,label / a,u,rude,0 / a,u,spam,1 / b,u,rude,1 / b,u,spam,0")
    assert votes(read.following(path, "--label question:spam")) == "a:1 b:0"


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (lambda y: {"Answer.q.yes": y, "Answer.q.no": not y}, ""),
        (lambda y: {"Answer.cat.on": y, "Answer.dog.on": not y}, "--positive cat"),
        (lambda y: {"Answer.b1.yes": y, "Answer.b2.no": not y}, ""),
        (lambda y: {"Answer.cat": "on" * y, "Answer.dog": "on" * (not y)}, "--positive cat"),
        (lambda y: {"Answer.cat": "cat" * y, "Answer.dog": "dog"}, "--positive cat"),
        (lambda y: {"Answer.q.cat": y, "Answer.q.dog": y}, "--positive cat"),
        (lambda y: {"Answer.cat": "on" * y}, "--positive cat"),
        (lambda y: {"Answer.cat.on": y}, ""),
        (lambda y: {"Answer.taskAnswers": [{"q": {"no": not y, "yes": y}}]}, ""),
        (lambda y: {"Answer.taskAnswers": [{"q": {"no": not y, "yes": y}}]}, "--label taskAnswers"),
        (lambda y: {"Answer.taskAnswers": [{"q": {"label": YES_NO[y]}, "r": "x"}]}, "--label q"),
        (
            lambda y: {"Answer.taskAnswers": [{"q": {"labels": ["a", "b"][not y :]}}]},
            "--positive a",
        ),
        (lambda y: {"Answer.taskAnswers": [{"q": 100 * y}]}, "--scale 100"),
        (lambda y: {"Answer.taskAnswers": [{"q": 100 * y, "r": 1}]}, "--probability q --scale 100"),
        (lambda y: {"Answer.kind": ["dog", "cat"][y], "Answer.sure": "very"}, "--positive cat"),
    ],
)
def test_options_in_columns_and_answers_in_json(save, read, votes, cells, words):
    assert votes(read(save(hits(lambda h: cells(h == 0))), words)) == "H0:11 H1:00"


def test_a_button_question_that_was_left_open_has_no_answer(save, read, votes):
    path = save(hits(lambda h: {"Answer.q.yes": h == 0, "Answer.q.no": h == 1}, count=3))
    assert votes(read(path)) == "H0:11 H1:00"


def test_several_questions_in_json_are_shown_with_their_answers(save, read, votes):
    path = save(hits(lambda h: {"Answer.all": [{"spam": YES_NO[h], "tone": "calm"}]}))
    assert votes(read.following(path, "--label Answer.all.spam")) == "H0:00 H1:11"
    assert "--label Answer.all.tone   ('calm')" in read.message


@pytest.mark.parametrize(
    ("rows", "chosen"),
    [
        ("task,worker,cat,dog / a,u,1,0 / b,u,0,1", ["--positive cat"]),
        ("task,worker,cat,dog / a,u,1,1 / b,u,0,1", ["--label cat"]),
        ("task,worker,label,answer / a,u,0,1 / b,u,1,0", ["--label answer"]),
        ("task,worker,label,label / a,u,0,1 / b,u,1,0", ["--label 'label (2)'"]),
        ("task,item,worker,label / spam,a,u,1 / spam,b,u,0", ["--task item"]),
        ("photo,who,said / a,u,1 / b,u,0", ["--task photo", "--worker who", "--label said"]),
        ("task,label / a,1 / b,0", ["--worker '(file)'"]),
        ('task,worker,said / a,u,"{""q"": true}" / b,u,"{""q"": false}"', ["--label said.q"]),
    ],
)
def test_following_the_messages_reads_a_plain_table(save, read, votes, rows, chosen):
    assert votes(read.following(save(rows), *chosen)) == "a:1 b:0"


def test_an_item_posted_again_is_asked(save, read, votes):
    rows = [
        {"HITId": f"H{at}", "WorkerId": at // 3, "Input.url": f"p{at % 3}", "Answer.q": at % 3 == 0}
        for at in range(6)
    ]
    assert votes(read.following(save(rows), "--task Input.url")) == "p0:11 p1:00 p2:00"
    assert read.following(save(rows), "--task HITId")["task"].nunique() == 6


@pytest.mark.parametrize(
    ("column", "cells", "cause"),
    [
        ("feedback", ["fine", "too hard"], "line 2: 'fine' in column 'feedback'"),
        ("time", ["10:31", "10:32"], "line 2: '10:31'"),
        ("time", ["01/02/2025 10:00", "01/03/2025 10:00"], "day or month"),
        ("time", ["2025-01-02", "soon"], "line 3: 'soon'"),
        ("duration", ["quick", 3], "not a number"),
        ("trial", [1.5, 2], "not a count"),
        ("reviewed", ["by Ann", ""], "neither yes nor no"),
        ("group", ["1.23457E+18", "a"], "rounded"),
    ],
)
def test_a_column_that_is_not_needed_is_left_out_with_its_cause(save, read, column, cells, cause):
    log = read(save(f"task,worker,label,{column} / a,u,1,{cells[0]} / b,u,0,{cells[1]}"))
    assert list(log) == ["task", "worker", "label"]
    assert cause in next(note for note in log.attrs["notes"] if note.startswith("Left out"))


def test_a_probability_that_is_a_models_or_unreadable_is_no_slider(save, read, votes):
    rows = [
        {"task": task, "worker": at, "label": at % 2, "probability": 0.9}
        for task in "abc"
        for at in range(2)
    ]
    assert "probability" not in read(save(rows))
    in_words = read(save([row | {"probability": "high"} for row in rows]))
    assert in_words.attrs["notes"][-1].startswith("Left out the probability column")
    rows[0]["probability"] = "high"
    read.offers(save(rows))
    assert votes(read(save(rows), read.message.rpartition("add ")[2])) == "a:01 b:01 c:01"


def test_two_notes_say_what_was_read(save, read):
    log = read(save("Item,rater,answer,url / a,u,cat,x / a,v,dog,x / b,u,dog,y"), "--positive cat")
    assert log.attrs["notes"] == [
        "Took 'cat' as positive and 'dog' as negative. Answers: 'cat' 1, 'dog' 2.",
        "Read 3 answers by 2 workers to 2 tasks: task 'Item', worker 'rater', label 'answer'. "
        "Did not use 'url'.",
    ]


@pytest.mark.parametrize(("log", "gold"), [("101", "101.0"), ("101.0", "101"), ("@bob", "'@bob")])
def test_a_gold_task_is_found_though_its_name_was_respelled(log, gold):
    frame = pd.DataFrame({"task": [log, "7"], "worker": "w", "label": [1, 0]})
    assert read_log(frame, gold=pd.Series({gold: 1, "7": 0}))["truth"].tolist() == [1, 0]


def test_a_respelled_name_is_not_guessed_among_two():
    frame = pd.DataFrame({"task": ["1.0", "1.00"], "worker": "w", "label": [1, 0]})
    with pytest.raises(InputError, match="none of the log's tasks"):
        read_log(frame, gold=pd.Series({"1": 1}))


@given(st.integers(3, 12), st.integers(0, 1), st.data())
def test_any_number_of_items_in_any_column_order(slots, first, data):
    answers = data.draw(st.lists(st.booleans(), min_size=2 * slots, max_size=2 * slots))
    frame = pd.DataFrame(
        hits(
            lambda h: (
                numbered("Input.url{}", range(h * slots, (h + 1) * slots), first)
                | numbered("Answer.q{}", answers[h * slots : (h + 1) * slots], first)
            )
        )
    )
    log = read_log(frame[data.draw(st.permutations(list(frame)))])
    assert len(log) == 4 * slots
    assert log["label"].tolist() == [answers[int(task)] for task in log["task"]]


@pytest.mark.parametrize(
    "cells",
    [
        lambda h: (
            photos(h)
            | said(h, "Answer.yes{}.on", [False, True])
            | said(h, "Answer.no{}.on", [True, False])
        ),
        lambda h: (
            photos(h)
            | said(h, "Answer.q{0}.yes{0}", [False, True])
            | said(h, "Answer.q{0}.no{0}", [True, False])
        ),
        lambda h: {"Input.all": list(photos(h).values()), "Answer.all": list(said(h).values())},
        lambda h: {
            "Input.all": "|".join(photos(h).values()),
            "Answer.all": "|".join(said(h).values()),
        },
        lambda h: (
            photos(h) | numbered("Input.s{}_2", "xyz") | numbered("Input.s{}_1", "uvw") | said(h)
        ),
        lambda h: {
            name.format(word): cell
            for name, cells in (("Input.{}_url", photos(h)), ("Answer.{}", said(h)))
            for word, cell in zip(("first", "second", "third"), cells.values(), strict=True)
        },
    ],
)
def test_items_may_stand_in_options_lists_or_places_with_names(save, read, votes, cells):
    assert votes(read(save(hits(cells)))) == ITEMS


@pytest.mark.parametrize("places", [("left", "right"), ("imgA", "imgB")])
def test_two_sides_are_items_unless_one_is_chosen(save, read, votes, places):
    def cells(h, answers):
        inputs = {f"Input.{place}": f"p{2 * h + at}" for at, place in enumerate(places)}
        return inputs | {f"Answer.{p}": said for p, said in zip(places, answers, strict=True)}

    log = read(save(hits(lambda h: cells(h, ["yes", YES_NO[h]]))))
    assert votes(log) == "p0:11 p1:00 p2:11 p3:11"
    log = read(save(hits(lambda h: cells(h, [h == 0, h == 1]))), f"--positive {places[0]}")
    assert votes(log) == "H0:11 H1:00"


def test_a_class_picks_its_box_among_each_items_options(save, read, votes):
    def cells(h):
        return photos(h) | said(h, "Answer.cat{}", ["", "on"]) | said(h, "Answer.dog{}", ["on", ""])

    assert votes(read(save(hits(cells)), "--positive cat")) == ITEMS


@pytest.mark.parametrize(
    ("ticks", "chosen"),
    [
        (["img1|img3", ""], []),
        (["p0|p2", ""], []),
        ([numbered("q{}", [True, False, True]), numbered("q{}", [False] * 3)], []),
        (["1|3", ""], ["--label 'Answer.picked_#'"]),
    ],
)
def test_an_answer_may_tick_some_of_the_rows_items(save, read, votes, ticks, chosen):
    path = save(hits(lambda h: photos(h) | {"Answer.picked": ticks[h]}))
    assert votes(read.following(path, *chosen)) == "p0:11 p1:00 p2:11 p3:00 p4:00 p5:00"


def test_a_rating_beside_numbered_inputs_ticks_none_of_them(save, read, votes):
    path = save(hits(lambda h: photos(h) | {"Answer.stars": 1 + 2 * h}))
    assert votes(read.following(path, "--positive 3")) == "H0:00 H1:11"


def test_shuffled_items_go_by_the_id_that_the_form_sent_back(save, read, votes):
    rows = hits(lambda h: photos(h) | photos(h, "Answer.id{}") | said(h))
    for row in rows[::2]:
        for name in ("Answer.id", "Answer.img"):
            row[f"{name}1"], row[f"{name}2"] = row[f"{name}2"], row[f"{name}1"]
    assert votes(read(save(rows))) == ITEMS


def test_an_item_that_comes_again_with_another_query_is_asked(save, read, votes):
    def cells(h):
        return {"Input.query": f"q{h}"} | photos(h // 2) | said(h % 2)

    path = save(hits(cells, count=4))
    log = read.following(path, "--task 'Input.query | Input.img#'")
    assert votes(log).startswith("q0 | p0:11 q0 | p1:00 q0 | p2:00 q1 | p0:00 q1 | p1:11")
    assert len(log) == 24


def test_a_task_may_be_named_by_two_columns(save, read, votes):
    path = save("doc,line,worker,label / a,1,u,1 / a,2,u,0 / b,1,u,0")
    assert votes(read(path, "--task 'doc | line'")) == "a | 1:1 a | 2:0 b | 1:0"
    path = save("doc,line,u,v / a,1,yes,no / a,2,no,yes")
    assert votes(read(path, "--task 'doc | line' --format wide")) == "a | 1:10 a | 2:01"


def test_a_task_that_is_only_the_kind_of_work_is_asked(save, read, votes):
    rows = [
        {"task": "spam", "image": i, "worker": w, "label": i == "a"} for i in "abc" for w in "uv"
    ]
    assert votes(read.following(save(rows), "--task image")) == "a:11 b:00 c:00"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("task,worker,label,said / a,u,0,1 / a,v,0,0 / b,u,1,0", "a:10 b:0"),
        ("task,worker,label,response / a,u,0,1 / b,u,1,0", "a:1 b:0"),
    ],
)
def test_a_label_that_may_be_the_items_own_is_asked(save, read, votes, rows, expected):
    other = rows.split(" / ")[0].split(",")[-1]
    assert votes(read.following(save(rows), f"--label {other}")) == expected


@pytest.mark.parametrize(
    ("column", "kept", "dropped"),
    [
        ("review_status", "Approved", "REJECTED"),
        ("is_rejected", 0, 1),
        ("was_cancelled", "", True),
        ("Approved", True, False),
    ],
)
def test_a_projects_own_mark_for_rejected_work(save, read, votes, column, kept, dropped):
    head = f"task,worker,label,{column}"
    log = read(save(f"{head} / a,u,1,{kept} / a,v,0,{dropped} / b,u,0,{kept}"))
    assert votes(log) == "a:1 b:0" and log.attrs["notes"][-1].startswith("Dropped 1 row")
    of_the_item = save(f"{head} / a,u,1,{dropped} / a,v,0,{dropped} / b,u,0,{kept}")
    assert votes(read(of_the_item)) == "a:10 b:0"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([[{"q": "yes"}], [{}], "-", [{"q": "no"}]], "H0:11 H3:00"),
        ([[{"all": '{"q": "yes"}'}], [{"all": '{"q": "no"}'}]], "H0:11 H1:00"),
    ],
)
def test_json_may_be_empty_or_hold_json(save, read, votes, cells, expected):
    assert votes(read(save(hits(lambda h: {"Answer.all": cells[h]}, len(cells))))) == expected


def test_plain_answers_among_json_are_not_dropped(save, read):
    read.offers(save(hits(lambda h: {"Answer.all": [{"q": "yes"}, "no"][h]})))
    assert "is not a class" in read.message


def test_records_that_list_their_answers(save, read, votes):
    def judged(label):
        thrown_out = {"worker_id": "x", "tainted": True, "data": {"spam": "no"}}
        return [thrown_out, {"worker_id": "u", "tainted": False, "data": {"spam": label}}]

    records = [
        {"unit": task, "data": {"text": "t"}, "results": {"judgments": judged(label)}}
        for task, label in (("a", "yes"), ("b", "no"))
    ]
    log = read.following(save(records, "job.jsonl"), "--task unit", "--label results.data.spam")
    assert votes(log) == "a:1 b:0"


@pytest.mark.parametrize("name", ["{}/labels.csv", "labels.{}.csv"])
def test_files_of_one_name_are_different_people(save, read, votes, name):
    paths = [save(f"task,label / a,{at} / b,0", name.format(who)) for at, who in enumerate("uv")]
    assert votes(read(paths)) == "a:01 b:00"


def test_row_numbers_on_which_files_disagree_are_not_offered_as_the_task(save, read, votes):
    paths = [
        save("id,text,said / 1,a,yes / 2,b,no / 3,c,no", "u.csv"),
        save("id,text,said / 1,c,no / 2,b,yes / 3,a,yes", "v.csv"),
    ]
    assert read.offers(paths) == ["--task text"]
    assert votes(read(paths, "--task text --label said")) == "a:11 b:01 c:00"


def test_answers_of_yes_and_no_in_one_json_cell_are_not_one_questions_options(save, read, votes):
    path = save(hits(lambda h: photos(h) | {"Answer.all": [said(h, "q{}")]}))
    assert votes(read(path, "--positive yes")) == ITEMS
    path = save(hits(lambda h: {"Answer.all": [{"spam": YES_NO[h], "english": "yes"}]}))
    assert votes(read.following(path, "--label Answer.all.spam")) == "H0:00 H1:11"


@pytest.mark.parametrize(
    ("folder", "written", "name"),
    [
        ("https://example.org/scans/", "caf%C3%A9%201.png?key=a%2Fb", "café 1.png"),
        ("/data/local-files/?d=", "scans%2Fcell%201.png", "cell 1.png"),
        ("s3://bucket/", "50%25 cell.png", "50%25 cell.png"),
    ],
)
def test_a_file_name_is_as_on_disk_and_not_as_an_address_escapes_it(
    save, read, folder, written, name
):
    rows = [{"image": folder + file, "worker": "a", "label": 1} for file in (written, "b.png")]
    assert list(read(save(rows), "--task 'image (file name)'")["task"]) == [name, "b.png"]
