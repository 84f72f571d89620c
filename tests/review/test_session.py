import csv
import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import textnb
from textnb import TextnbError
from textnb.review.session import Session


def answer(session, truth, count, view="label"):
    rows = []
    for number in range(count):
        if number % 20 == 0:
            session.catch_up()
        rows.append(row := session.current(view))
        session.answer(view, row, truth[row] if isinstance(truth[row], list) else [truth[row]])
    return rows


def saved(name="answers.csv"):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_commands_repeat(result, textnb_command):
    labelled, documents = Path(result["labelled"]).read_bytes(), textnb.read("data.csv", labelled=False)[0]
    chances = textnb.load(result["model"]).predict_proba(documents)
    Path(result["labelled"]).unlink(), Path(result["model"]).unlink()
    for program, *words in map(shlex.split, result["commands"]):
        if program == "cp":
            shutil.copy(*words)
        else:
            assert (outcome := textnb_command(*words)).status == 0, outcome.err
    assert Path(result["labelled"]).read_bytes() == labelled
    np.testing.assert_array_equal(textnb.load(result["model"]).predict_proba(documents), chances)


def test_from_no_labels_to_a_finished_corpus(open_review, truth, textnb_command):
    with open_review() as session:
        taught, checked = answer(session, truth, 60), answer(session, truth, 70, "check")
        session.set_word("crimson", label="red")
        session.set_word(session.words()["labels"][0]["telling"][0], struck=True)
        assert session.card("label")["guess"] and not session.card("check")["guess"]
        measured = session.measure().wait()
        result = session.finish("m.textnb", "out.csv", precision=0.8).wait()
        documents = textnb.read("data.csv", labelled=False)[0]
        live = session.classifier.predict_proba(documents)
    np.testing.assert_allclose(textnb.load("m.textnb").predict_proba(documents), live, atol=1e-6)
    assert [row["id"] for row in saved()] == [f"n{row}" for row in taught + checked] + [""]
    assert {row["picked_for_review"] for row in saved()[:60]} == {"model", "explore"}
    assert [row["picked_for_review"] for row in saved()[60:]] == ["random"] * 70 + ["word"]
    assert textnb.load("m.textnb").summary()["documents"] == 61
    assert measured["summary"]["checked"] == result["summary"]["checked"] == 70
    assert [size for size, _ in measured["curve"]["points"]] == [8, 15, 30, 45, 60]
    assert measured["curve"]["points"][-1][1]["estimate"] == measured["summary"]["overall_precision"]["estimate"]
    by_command = textnb_command(
        "label", "m.textnb", "data.csv", "-o", "again.csv", "--checked", "answers.csv", "--json"
    )
    for figure in "precision", "recall", "shares":
        assert json.loads(by_command.out)[figure] == measured["summary"][figure]
    assert_commands_repeat(result, textnb_command)


@pytest.mark.parametrize("name", ["answers.csv", "answers.tsv", "answers.jsonl"])
def test_answers_are_an_ordinary_file_and_survive_a_restart(open_review, write_data, textnb_command, name):
    texts = ["=1+cmd|calc", 'two\r\nlines, "quoted"', "今天天气很好", "مرحبا بالعالم", "tab\there", " spaced ", "null"]
    write_data([*texts, "", texts[1]])
    labels = ["=odd", "007", "中文"]
    with open_review(name, label_names=labels):
        pass
    with open_review(name, label_names=[]) as session:
        rows = answer(session, labels * 3, 6)
        session.answer("label", session.current("label"), None)
        assert session.card("label") is None  # neither the blank row nor the copy is asked about
        state, content = session.state(), Path(name).read_bytes()
    assert (b"'=1+cmd" in content and b"'=odd" in content) != name.endswith("jsonl")
    with open_review(name, label_names=[]) as session:
        assert session.state()["labels"] == state["labels"] and session.current("label") is None
        session.rename_label("007", "007")
        assert Path(name).read_bytes() == content
        session.undo("label"), session.undo("label")
        assert session.current("label") % 7 == rows[-1] % 7
    assert textnb_command("train", name, "-o", "m").status == textnb_command("learn", "m", name).status == 0
    assert set(textnb.load("m").labels.names) == {(labels * 3)[row] for row in rows[:-1]}
    assert textnb.label(textnb.load("m"), "data.csv", "out.csv", known=name).by_person >= 5


def test_an_answer_is_synced_before_it_counts(open_review, truth, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    with open_review() as session:
        answer(session, truth, 2)
        row = session.current("label")
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "fsync", fail)
            session.answer("label", row, ["red"])
        assert (len(saved()), session.current("label")) == (2, row)
        session.answer("label", row, ["red"])
    assert len(saved()) == 3


def test_half_a_line_left_by_a_crash_is_removed(open_review, truth):
    with open_review() as session:
        answer(session, truth, 3)
    whole = Path("answers.csv").read_bytes()
    Path("answers.csv").write_bytes(whole + b'n7,"cut sho')
    Path(".answers.csv.appending").write_text(f"{len(whole)} {len(whole) + 40}")
    with open_review() as session:
        assert session.state()["labelled"] == 3
    assert Path("answers.csv").read_bytes() == whole


def test_nothing_else_is_overwritten(open_review, truth):
    with open_review() as session:
        answer(session, truth, 10)
        with pytest.raises(TextnbError, match="another review"):
            open_review()
        for model, labelled in ("m", "data.csv"), ("answers.csv", "out.csv"), ("same.csv", "same.csv"), ("", "o.csv"):
            with pytest.raises(TextnbError, match="name"):
                session.finish(model, labelled, force=True)
        Path("old.csv").write_text("precious")
        with pytest.raises(TextnbError, match="exists"):
            session.finish("m", "old.csv")
        edited = Path("answers.csv").read_text().replace(",red,", ",RED ,", 1)
        Path("answers.csv").write_text(edited, "utf-8-sig")
        with pytest.raises(TextnbError, match="another program"):
            session.answer("label", session.current("label"), ["red"])
    with open_review() as session:
        assert (session.state()["labelled"], session.labels) == (10, ("red", "green", "blue"))
    shutil.copy("data.csv", "other.csv")
    for name, problem in ("data.csv", "inputs"), ("other.csv", "no file of answers"), ("a.xlsx", "ending in"):
        with pytest.raises(TextnbError, match=problem):
            open_review(name)
    assert Path("other.csv").read_bytes() == Path("data.csv").read_bytes()


def test_undoing_renaming_and_stale_answers(open_review, truth):
    with open_review() as session:
        rows = answer(session, truth, 12)
        with pytest.raises(TextnbError, match="another tab"):
            session.answer("label", rows[-1], ["red"])
        assert (session.add_label(" RED"), session.add_label("typo")) == ("red", "typo")
        session.rename_label("typo", ""), session.rename_label("red", "rot")
        for name in "green", "", "[1]", "a|b":
            with pytest.raises(TextnbError):
                session.rename_label("rot", name)
        session.undo("label"), session.undo("label")
        session.catch_up()
        assert session.current("label") == rows[-2]
        assert session.labels == ("rot", "green", "blue") and "rot" in session.classifier.labels
    assert [row["label"] for row in saved()] == [truth[row].replace("red", "rot") for row in rows[:-2]]


def test_label_and_check_never_undo_or_withhold_each_others_rows(open_review, write_data):
    write_data(["the only text"])
    with open_review() as session:
        assert (session.current("check"), session.current("label"), session.current("check")) == (0, 0, None)
        session.answer("label", 0, None)
        session.answer("check", session.current("check"), ["red"])
        with pytest.raises(TextnbError, match="nothing to undo"):
            session.undo("label")
    assert [(row["label"], row["picked_for_review"]) for row in saved()] == [("red", "random")]


def test_search_and_words(open_review, write_data, topical):
    texts, labels = topical(300, labels=["red", "green"], signal=0.6)
    write_data([f"{text} 蓝天 Azure" if row % 30 == 0 else text for row, text in enumerate(texts)])
    with open_review() as session:
        session.search("azure 蓝")
        session.answer("label", session.current("label"), None)
        assert (saved()[0]["id"], saved()[0]["picked_for_review"], session.current("label")) == ("n0", "search", 30)
        with pytest.raises(TextnbError, match="no unlabelled document"):
            session.search("(?!")
        session.search("")
        session.set_word("crimson", label="red"), session.set_word("lime", label="green")
        effect = session.set_word("Azure", label="blue")
        assert effect["before"] == 0 and effect["after"] == effect["documents"] == 9
        assert session.words()["labels"][2]["given"] == ["azure"]
        session.set_word("azure")
        answer(session, labels, 30)
        word = session.words()["labels"][0]["telling"][0]
        assert session.classifier.explain(word).words
        session.set_word(word, struck=True)
        assert word not in session.words()["labels"][0]["telling"] and session.classifier.explain(word).unsure
    with open_review() as session:
        assert session.words()["struck"] == (word,)


def test_mending(open_review, truth):
    with open_review() as session:
        answer(session, truth, 120)
        planted = session.current("label")
        session.answer("label", planted, ["red" if truth[planted] != "red" else "blue"])
        session.answer("check", skipped := session.current("check"), None)
        session.audit()
        shown = []
        while (row := session.current("mend")) is not None:
            shown.append(session.card("mend")["row"])
            session.answer("mend", row, [truth[row]])
        assert planted in shown and shown[-1] == skipped
        session.audit()
        assert session.current("mend") not in shown
    assert [row["label"] for row in saved()] == [truth[int(row["id"][1:])] for row in saved()] and len(saved()) == 122


def test_starting_from_a_model(open_review, truth, topical, textnb_command):
    textnb.Classifier().fit(*topical(90, labels=["red", "green", "blue"], signal=0.6, seed=1)).save("start")
    before = Path("start").read_bytes()
    with open_review(model="start", label_names=[]) as session:
        assert session.labels == ("blue", "green", "red") and session.card("label")["guess"]
        answer(session, truth, 10)
        result = session.finish("m", "out.jsonl").wait()
    assert Path("start").read_bytes() == before and textnb.load("m").summary()["documents"] == 100
    assert_commands_repeat(result, textnb_command)


@pytest.mark.parametrize("name", ["answers.csv", "answers.jsonl"])
def test_several_labels_a_document(open_review, write_data, topical, textnb_command, name):
    (first, reds), (second, blues) = topical(300, labels=["red", ""], signal=0.7), topical(300, labels=["", "blue"])
    write_data([f"{one} {two.replace(' ', 'x ')}" for one, two in zip(first, second, strict=True)])
    truth = [list(filter(None, pair)) for pair in zip(reds, blues, strict=True)]
    with open_review(name, multi_label=True) as session:
        rows = answer(session, truth, 40)
        session.answer("label", session.current("label"), None)
        rows += answer(session, truth, 120, "check")
    assert textnb.read(name, multi_label=True)[1] == [truth[row] for row in rows]
    with open_review(name) as session:
        assert (session.state()["labelled"], session.state()["multi_label"]) == (40, True)
        assert set(session.measure().wait()["summary"]["recall"]) == {"red", "blue"}
        assert session.card("label")["guess"]["sides"][1].startswith("not ")
        session.audit()
        assert_commands_repeat(session.finish("m", "out.csv", precision=0.6).wait(), textnb_command)
    output = saved("out.csv")
    assert {row for row, cells in enumerate(output) if cells["labelled_by"] == "person"} == set(rows)
    assert [output[row]["predicted"] for row in rows] == ["|".join(truth[row]) for row in rows]


def test_a_skipped_check_counts_against_a_model_of_several_labels(open_review, write_data, topical):
    texts, labels = topical(300, labels=["red", "blue"], signal=1)
    write_data(texts)
    truth = [[label] for label in labels]
    with open_review(multi_label=True) as session:
        answer(session, truth, 60)
        for _ in range(10):
            session.answer("check", session.current("check"), None)
        answer(session, truth, 10, "check")
        session.answer("check", session.current("check"), None)
        summary = session.measure().wait()["summary"]
        answer(session, truth, 90, "check")
        with pytest.raises(TextnbError, match="answer them under Mend"):
            session.finish("m", "out.csv", precision=0.6)
    assert summary["checked"] == 20
    assert summary["overall_precision"]["estimate"] < 0.7


@pytest.mark.parametrize(("signal", "verdict"), [(0.2, "helps"), (1, "flat")])
def test_the_curve_tells_whether_more_labels_help(open_review, write_data, topical, signal, verdict):
    texts, truth = topical(500, labels=["red", "green", "blue"], signal=signal, length=25)
    write_data(texts)
    with open_review() as session:
        answer(session, truth, 60), answer(session, truth, 200, "check")
        assert session.measure().wait()["curve"]["verdict"] == verdict


def test_several_text_columns(tmp_path, monkeypatch, topical, textnb_command):
    monkeypatch.chdir(tmp_path)
    texts, truth = topical(100, signal=0.8)
    Path("data.csv").write_text("title,text\n" + "".join(f"{text[:12]},{text}\n" for text in texts))
    corpus = textnb.Corpus("data.csv", text=["title", "text"], labelled=False)
    with Session(corpus, "answers.csv", label_names="ab", seed=0, background=False) as session:
        answer(session, truth, 41)
        fields = session.card("label")["fields"]
        assert [field["name"] for field in fields] == ["title", "text"]
        assert any(share for _, share in fields[1]["stretches"])
        assert not any(":" in word for word in session.words()["labels"][0]["telling"])
        assert session.finish("m", "out.csv").wait()["summary"]["by_person"] == 41
