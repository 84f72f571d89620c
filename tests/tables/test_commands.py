"""Tables on the command line, and in `compare`."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import textnb
from textnb.evaluation import trial
from textnb.tables.catalogue import TABLE_MODELS


@pytest.fixture
def table(made_up, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = made_up[0].drop(columns="note").assign(grade=made_up[1])
    table.insert(0, "id", range(len(table)))
    table.to_csv("rows.csv", index=False)
    return table


@pytest.fixture
def run(textnb_command):
    def succeed(line):
        outcome = textnb_command(*shlex.split(line))
        assert outcome.status == 0, outcome.err
        return outcome

    return succeed


def test_a_table_with_no_text_trains_as_mixed_and_prints_its_types(table, run):
    notes = run("train rows.csv -o model").err
    assert all(line in notes for line in ("identifier", "category: colour, size, shape", "number: weight, price"))
    assert json.loads(run("info model --json").out)["model"] == "mixed"
    assert "category: colour, size\n" in run("train rows.csv -o model --type shape=ignore").err


@pytest.mark.parametrize("model", TABLE_MODELS)
def test_the_commands_agree_with_each_other(model, table, run):
    run(f"train rows.csv -o model --model {model}")
    table[table.columns[::-1]].to_csv("turned.csv", index=False)
    run("label model turned.csv -o out.csv --words")
    labelled = pd.read_csv("out.csv")
    accuracy = json.loads(run("evaluate model turned.csv --json").out)["accuracy"]
    assert accuracy == (labelled.predicted == labelled.grade).mean() > 0.5
    row = " ".join(f"{name}={cell}" for name, cell in table.iloc[0, 1:-1].items())
    best, confidence = labelled.predicted[0], labelled.confidence[0]
    assert run(f"classify model {row}").out == f"{best}\t{confidence:.4f}\n"
    assert run(f"explain model {row}").out.startswith(f"{best}: probability {confidence:.4f}")
    assert f"Answer: {best}," in run(f"explain model {row} --steps").out
    assert "most telling values" in run("info model").out


def test_learn_forget_and_merge(table, run):
    table[:60].to_csv("first.csv", index=False)
    table[60:].to_json("second.jsonl", orient="records", lines=True)

    def answer(model):
        return run(f"classify {model} colour=red weight=0.3 price=900 --json").out

    for name in "rows.csv", "first.csv", "second.jsonl":
        run(f"train {name} -o {name}.model")
    run("merge first.csv.model second.jsonl.model -o merged")
    assert answer("merged") == answer("rows.csv.model")
    run("forget merged second.jsonl")
    assert answer("merged") == answer("first.csv.model")
    run("learn merged second.jsonl")
    assert answer("merged") == answer("rows.csv.model")


def test_decimal_commas_give_the_same_model(table, run):
    table.to_csv("german.csv", sep=";", decimal=",", index=False)
    assert run("explain german.csv weight=0,5 --json").out == run("explain rows.csv weight=0.5 --json").out


def test_text_beside_other_columns(made_up, table, run, monkeypatch):
    table.assign(note=made_up[0].note).to_csv("notes.csv", index=False)
    assert "text: note" in run("train notes.csv -o model --model mixed --label grade").err
    expected = run("classify model 'note=win cash' colour=red").out
    assert run("classify model colour=red win cash").out == expected
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(b"colour=red 'note=win cash'\r\n\nwin cash colour=red"))
    )
    lines = run("classify model").out.splitlines(keepends=True)
    assert lines[0] == lines[2] == expected and "unsure" in lines[1]


def test_a_value_cannot_drive_the_terminal(table, run):
    table.replace("red", "\x1b[2Jred").to_csv("rows.csv", index=False)
    run("train rows.csv -o model")
    for command in "info model", "explain model colour=\x1b[2Jred", "explain model colour=\x1b[2Jred --steps":
        assert "\\x1b[2Jred" in (out := run(command).out) and "\x1b" not in out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("explain rows.csv color=red", "there is no column 'color'"),
        ("explain rows.csv red", "is not COLUMN=VALUE"),
        ("explain rows.csv weight=heavy", "'heavy' is not a number"),
        ("explain rows.csv size=S size=M", "given twice"),
        ("compare rows.csv --show red", "--show is for texts"),
        ("compare rows.csv --model tan --model multinomial", "one kind at a time"),
    ],
)
def test_a_mistake_is_one_line(command, message, table, textnb_command):
    status, out, err = textnb_command(*command.split())
    assert status and not out and message in err.splitlines()[-1]


def test_the_watermelon_table(shared_data, run, tmp_path):
    path = shlex.quote(str(shared_data / "wild" / "西瓜数据集3.0.csv"))
    assert "number: 密度, 含糖率" in run(f"train {path} -o {tmp_path / 'model'}").err
    assert json.loads(run(f"evaluate {tmp_path / 'model'} {path} --json").out)["accuracy"] > 0.8


def test_compare_ends_with_the_command_that_trains_its_choice(table, run, tmp_path):
    options = "--type shape=ignore --values size=S,M,L,XL --bins 3 --priors uniform"
    found = json.loads(run(f"compare rows.csv --test rows.csv {options} --json --report page.html").out)
    assert {result["model"] for result in found["results"]} == {"mixed", "aode", "tan"}
    run(found["train_command"].removeprefix("textnb "))
    evaluation = json.loads(run("evaluate model.textnb rows.csv --json").out)
    assert evaluation["log_loss"] == pytest.approx(found["recommended"]["log_loss"])
    assert "120 rows with 3 labels" in (tmp_path / "page.html").read_text("utf-8")


def test_cross_validation_of_ten_rows_equals_retraining_without_each(made_up):
    rows, labels = made_up[0][["colour", "price"]][:10], made_up[1][:10]
    rows, types = rows.assign(price=rows["price"] > rows["price"].median()), {"price": "category"}
    comparison = textnb.compare(rows, labels, models="tan", alphas=[0.5], types=types)
    logs = []
    for row in range(10):
        classifier = textnb.TAN(0.5, types=types).fit(rows.drop(row), np.delete(labels, row))
        logs.append(textnb.evaluate(classifier, rows[row : row + 1], labels[row : row + 1]).log_loss)
    assert comparison.best.evaluation.log_loss == pytest.approx(np.mean(logs))
    assert comparison.classifier().types == types


def test_compare_claims_nothing_on_shuffled_labels(made_up):
    rows = made_up[0].drop(columns="note").to_dict("records")
    comparison = textnb.compare(rows, np.random.default_rng(0).permutation(made_up[1]))
    assert comparison.method == "10-fold cross-validation" and not comparison.ranking.beats_baseline


def test_a_label_with_one_row_counts_as_a_mistake():
    assert textnb.compare({"x": list("ppqqr")}, list("aabbc")).too_small == ("c",)


def test_only_some_folds_of_a_large_table_are_scored(suited, monkeypatch):
    monkeypatch.setattr(trial, "MOST_JUDGED", 20)
    assert textnb.compare(*suited("gaussian"), models="gaussian").summary().endswith("on 20 rows.")


def test_columns_of_text_are_compared_as_text(made_up):
    rows, labels = made_up[0][["note", "colour"]], made_up[1]
    assert textnb.compare(rows, labels, alphas=[1], models="mixed").trial is None
    assert textnb.compare(rows, labels, alphas=[1], ngrams=1).method == "10-fold cross-validation"
