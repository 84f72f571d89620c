import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import textnb
from textnb.errors import TextnbError
from textnb.files.corpus import read
from textnb.files.hints import Hints


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def annotation(*choices, control="topic", **more):
    return {"result": [{"from_name": control, "type": "choices", "value": {"choices": list(choices)}}], **more}


def task(text, *annotations):
    return {"id": 1, "annotations": annotations, "predictions": [annotation("guess")], "data": {"body": text, "n": 1}}


@pytest.mark.parametrize(("name", "written"), [("a.json", json.dumps), ("a.jsonl", lambda tasks: lines(*tasks))])
def test_label_studio_gives_the_answer_that_stands(save, name, written):
    tasks = [
        task("one vote", annotation("a")),
        task("not done yet"),
        task("skipped once", annotation("a", was_cancelled=True), annotation("b")),
        task("outvoted here", annotation("a"), annotation("b"), annotation("b")),
        task("overruled here", annotation("a"), annotation("a"), annotation("b", ground_truth=True)),
        task("a tie", annotation("a"), annotation("b")),
    ]
    expected = ["one vote", "skipped once", "outvoted here", "overruled here"], ["a", "b", "b", "b"]
    assert read(save(name, written(tasks))) == expected
    tasks.append(task("has both", annotation("b", "a")))
    assert read(save(name, written(tasks)))[1] == [["a"], ["b"], ["b"], ["b"], ["a", "b"]]


def test_label_studio_is_read_ahead_for_several_choices(save, small_blocks):
    tasks = [task(f"text number {number}", annotation("ab"[number % 2])) for number in range(40)]
    assert read(save("a.json", json.dumps(tasks)))[1][:2] == ["a", "b"]
    tasks.append(task("has both", annotation('b"]', "a")))
    assert read(save("a.json", json.dumps(tasks)))[1][-2:] == [["b"], ["a", 'b"]']]


def test_label_studio_with_two_controls_asks_which(save):
    path_result = {"from_name": "place", "value": {"taxonomy": [["Asia", "Laos"]]}}
    path = save("a.json", json.dumps([task("some text", {"result": [*annotation("a")["result"], path_result]})]))
    with pytest.raises(TextnbError, match="'topic', 'place' with label="):
        read(path)
    assert read(path, label="place")[1] == ["Asia > Laos"]


def test_label_studios_csv_is_read_ahead_without_its_bookkeeping(save, small_blocks):
    rows = [f"{n},{n % 2},{n},2.5,a short text {n},{'ab'[n % 2]}\n" for n in range(20)]
    content = "annotation_id,annotator,id,lead_time,text,kind\n" + "".join(rows)
    assert read(save("a.csv", content))[1][:2] == ["a", "b"]
    last = '1,1,1,1,the last,"{""choices"": [""a"", ""b""]}"\n'
    assert read(save("a.csv", content + last), label="kind")[1][-2:] == [["b"], ["a", "b"]]


def asked(label, answer):
    return {"text": f"{answer} this {label}", "label": label, "answer": answer}


def test_prodigy_learns_no_rejected_label(save):
    mixed = save(
        "a.jsonl", lines(asked("a", "accept"), asked("b", "reject"), asked("b", "accept"), asked("a", "ignore"))
    )
    assert read(mixed) == read(mixed, label="label") == (["accept this a", "accept this b"], ["a", "b"])
    binary = save("b.jsonl", lines(asked("a", "accept"), asked("a", "reject"), asked("a", "ignore")))
    assert read(binary)[1] == read(binary, hints=Hints(label="label", labels=["a", "not a"]))[1] == ["a", "not a"]
    assert read(binary, hints=Hints(labels=["a", "b"]))[1] == ["a"]
    with pytest.raises(TextnbError, match="about both 'a' and 'b'"):
        read([binary, save("c.jsonl", lines(asked("b", "reject")))])


def test_prodigys_choices(save):
    answers = [(["a"], "accept"), (["b"], "reject"), (["a", "b"], "accept"), ([], "accept")]
    path = save(
        "a.jsonl", lines(*({"text": "so it goes", "accept": each, "answer": answer} for each, answer in answers))
    )
    assert read(path)[1] == [["a"], ["a", "b"], []]


def test_doccano(save):
    record = {"id": 1, "data": "a fine day", "label": ["sun"], "Comments": []}
    assert read(save("a.jsonl", lines(record))) == (["a fine day"], ["sun"])
    path = save("a.csv", "id,text,label,Comments\n1,a wet day,cold#light rain,\n")
    assert read(path, multi_label=True)[1] == [["cold", "light rain"]]
    with pytest.raises(TextnbError, match="not a label of a whole document"):
        read(save("b.jsonl", lines({"text": "in Laos", "label": [[3, 7, "PLACE"]]})))


def test_spacys_cats(save):
    pairs = [["a fine day", {"cats": {"sun": True, "rain": False}}], ["a wet day", {"cats": {"sun": 0.1, "rain": 0.9}}]]
    assert read(save("a.json", json.dumps(pairs))) == (["a fine day", "a wet day"], ["sun", "rain"])
    alone = lines(*({"text": "some day", "cats": {"sun": score}} for score in (1.0, 0.0)))
    assert read(save("a.jsonl", alone))[1] == ["sun", "not sun"]


def test_spacys_own_files(tmp_path, save):
    spacy = pytest.importorskip("spacy")
    documents = list(spacy.blank("en").pipe(["X marks  the root.", "A wet day"]))
    documents[0].cats, documents[1].cats = {"sun": 1.0, "rain": 0.0}, {"sun": 0.0, "rain": 1.0}
    packed = spacy.tokens.DocBin(docs=documents).to_bytes()
    assert read(save("a.spacy", packed)) == (["X marks  the root.", "A wet day"], ["sun", "rain"])
    with pytest.raises(TextnbError, match="damaged"):
        read(save("b.spacy", packed[:-20]))


def test_hugging_faces_classes_have_their_names(tmp_path):
    def saved(numbers, feature):
        metadata = {"huggingface": json.dumps({"info": {"features": {"coarse": feature}}})}
        table = pa.table({"text": ["a", "b", "c"], "coarse": numbers}, metadata=metadata)
        pq.write_table(table, tmp_path / "a.parquet")
        return tmp_path / "a.parquet"

    classes = {"names": ["sun", "rain"], "_type": "ClassLabel"}
    assert read(saved([1, -1, 0], classes)) == (["a", "c"], ["rain", "sun"])
    assert read(saved([1, -1, 0], classes), hints=Hints(labels=["0", "1"]))[1] == ["1", "0"]
    assert read(saved([[0, 1], None, []], {"feature": classes, "_type": "List"}))[1] == [["sun", "rain"], []]
    with pytest.raises(TextnbError, match="names only 2"):
        read(saved([0, 1, 2], classes))


@pytest.mark.parametrize(("name", "written"), [("a.json", json.dumps), ("a.jsonl", lambda rows: lines(*rows))])
def test_nested_columns_are_named_with_dots(save, name, written):
    rows = [{"post": {"body": f"text number {n}"}, "votes": [{"for": "a"}, {"for": f"b{n}"}]} for n in range(2)]
    path = save(name, written(rows))
    assert read(path, text="Post.Body", label="votes.1.for") == (["text number 0", "text number 1"], ["b0", "b1"])
    assert read(path, label="votes.for") == (["text number 0", "text number 1"], [["a", "b0"], ["a", "b1"]])
    with pytest.raises(TextnbError, match=r"'post\.body', 'votes\.for'"):
        read(path, label="votes")


def test_tables_in_a_json_object_are_named_by_key(save):
    path = save("a.json", json.dumps({"train": [["a wet day", "rain"]], "test": [{"text": "so dry", "label": "sun"}]}))
    with pytest.raises(TextnbError, match=r"FILE#KEY.*'train', 'test'"):
        read(path)
    assert read([f"{path}#train", f"{path}#test"]) == (["a wet day", "so dry"], ["rain", "sun"])


def test_arff(save):
    header = (
        "% a note\n@RELATION 'a b'\n@attribute 'the text' STRING\n@attribute n real\n@attribute c {x,\n 'y z'}\n@data\n"
    )
    rows = "'it\\'s 5%, \\\"so\\\"\\n', 1.5, 'y z' % why\n\n\"?\"\t?\tx, {2}\n{0 'left out'}\nword,2,?\n"
    path = save("a", header + rows)
    assert read(path, text="the text", label="c") == (['it\'s 5%, "so"\n', "?", "left out"], ["y z", "x", "x"])
    assert read(path, text="n", label="c")[0] == ["1.5", "", "0"]
    weighted = textnb.train(textnb.Corpus(path, text="the text", label="c"), model="multinomial")
    assert weighted.summary()["labels"] == {"x": 3, "y z": 1}
    for row, problem in ("two words,1,x", "4 values"), ("'open,1,x", "not closed"), ("{3 x}", "sparse"):
        with pytest.raises(TextnbError, match=f"line 8: .*{problem}"):
            read(save("b.arff", header + row))


def test_folders_from_dask_and_hive(save, tmp_path):
    for n in range(2):
        save(f"dask/{n}.part", f",text,label\n0,a wet day,rain{n}\n")
        save(f"hive/00000{n}_0", f'"wet, they say\x01rain{n}\na dry day\x01\\N\n' * 30)
    assert read(tmp_path / "dask") == (["a wet day"] * 2, ["rain0", "rain1"])
    assert read(tmp_path / "hive", text="1") == (['"wet, they say'] * 60, ["rain0"] * 30 + ["rain1"] * 30)


def test_a_delta_table_is_its_latest_version(save, tmp_path):
    save(f"t/_delta_log/{0:020}.json", lines({"add": {"path": "old.parquet"}}))
    save(f"t/_delta_log/{1:020}.json", lines({"remove": {"path": "old.parquet"}}, {"add": {"path": "a%20b.parquet"}}))
    for name in "old", "a b":
        pq.write_table(pa.table({"text": ["so wet"], "label": [name]}), tmp_path / "t" / f"{name}.parquet")
    assert read(tmp_path / "t")[1] == ["a b"]
    save(f"t/_delta_log/{2:020}.json", lines({"add": {"path": "a%20b.parquet", "deletionVector": {"cardinality": 1}}}))
    with pytest.raises(TextnbError, match="Delta table with deletion vectors"):
        read(tmp_path / "t")


def test_a_database_is_named_with_the_way_out(save):
    with pytest.raises(TextnbError, match=r"SQLite database.*-csv"):
        read(save("a.db", b"SQLite format 3\0" + bytes(100)))
