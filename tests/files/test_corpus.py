import logging
import pickle
import subprocess
import sys

import pytest

from textnb import Origin
from textnb.cli.data import FORMATS
from textnb.errors import TextnbError
from textnb.files import source
from textnb.files.corpus import Corpus, read
from textnb.files.formats.detect import READERS
from textnb.files.hints import Hints


def table(header, row, count=30):
    rows = (row.format(n=n, odd=n % 2, text=f"this is sentence number {n}") for n in range(count))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("header", "row", "text", "label"),
    [
        ("id,author,Content,CLASS", "{n},Jo Doe{n},{text},{odd}", "Content", "CLASS"),
        ("编号,评论,标签", "{n},很好{n},{odd}", "评论", "标签"),
        ("a,b,c", "{n},{text},{odd}", "b", "c"),
        ("title,reviewText,airline_sentiment,day", "so {n} so,{text},{odd},{odd}", "reviewText", "airline_sentiment"),
        ("v1,v2,predicted,confidence,unsure,probability_0", "{odd},{text},{odd},1,true,{odd}", "v2", "v1"),
        ("v1,v2,my_predicted,my_confidence,my_deciding_words", "{odd},{text},{odd},1,{text}", "v2", "v1"),
        ("name,gender", "Jo{n},{odd}", "name", "gender"),
    ],
)
def test_plain_columns_are_found_and_the_choice_is_told(save, caplog, header, row, text, label):
    caplog.set_level(logging.INFO)
    read(save("a.csv", table(header, row)))
    assert f"text from '{text}'; labels from '{label}'" in caplog.text


@pytest.mark.parametrize(
    ("header", "row", "option"),
    [("a,b,c", "{text},{text},{odd}", "text="), ("a,b,c", "{text},x{odd},{odd}", "label=")],
)
def test_unclear_columns_are_listed(save, header, row, option):
    path = save("a.csv", table(header, row))
    with pytest.raises(TextnbError, match=f"'a', 'b', 'c' with {option}"):
        read(path)
    assert read(path, text="A", label="3")[1][:2] == ["0", "1"]
    with pytest.raises(TextnbError, match="no column 'd'; its columns are 'a', 'b', 'c'"):
        read(path, text="d")


def test_predictions_are_a_label_only_on_request(save):
    path = save("a.csv", table("text,predicted,confidence,unsure", "{text},{odd},1,false"))
    with pytest.raises(TextnbError, match="label"):
        read(path)
    assert read(path, label="predicted")[1][:2] == ["0", "1"]


def test_a_table_has_its_label_last(save):
    path = save("a.csv", table("colour,size,ripe", "red{odd},{n}.5,{odd}"))
    assert Corpus(path).is_table
    assert read(path)[0][0] == {"colour": "red0", "size": "0.5"}
    with pytest.raises(TextnbError, match="text="):
        Corpus(save("b.csv", table("a,b,c", "{n},{n},{odd}"))).whole()


@pytest.mark.parametrize("extra", [",", ",same"])
def test_a_table_has_its_label_before_an_empty_or_constant_column(save, extra):
    content = table("colour,size,ripe" + extra, "red{odd},{n}.5,{odd}" + extra.replace("same", "x"))
    assert Corpus(save("a.csv", content)).label_column == "ripe"


def test_a_sorted_label_is_not_taken_for_a_constant(save, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    path = save("a.csv", table("size,colour,ripe", "{n}.5,red{odd},no", 500) + "\n1,red0,yes")
    assert Corpus(path).label_column == "ripe"


def test_labels_alone_are_not_also_the_texts(save):
    with pytest.raises(TextnbError, match="only the column 'label'"):
        read(save("a.csv", "label\nspam\nham\n"))


def test_inputs_with_other_columns_are_read_alike(save):
    paths = [save("a.csv", "text,label\nwin,Spam\n"), save("b.csv", ""), save("c.tsv", "spam\tfree cash\nham\tat noon")]
    assert read(paths) == (["win", "free cash", "at noon"], ["Spam", "Spam", "ham"])


def test_fields_take_a_models_names(save):
    path, hints = save("a.csv", "BODY,Subject,x,y\nb,s,1,2\n"), Hints(["subject", "body"])
    assert read(path, labelled=False, hints=hints)[0] == [{"subject": "s", "body": "b"}]
    assert read(path, labelled=False, hints=hints, text=["x", "y"])[0] == [{"subject": "1", "body": "2"}]


def test_spellings_of_a_label_become_one_and_others_stay_as_typed(save, caplog):
    typed = ["Spam", "spam", "spam ", "spam", "ｓｐａｍ", "NA", "007", "7", "null", " "]
    path = save("a.csv", "text,label\n" + "".join(f"win,{label}\n" for label in typed))
    assert read(path)[1] == ["spam"] * 5 + ["NA", "007", "7", "null"]
    assert "labels 'Spam' read as 'spam': 1 (line 2)" in caplog.text
    assert "no label: 1 (line 11)" in caplog.text
    assert read(path, hints=Hints(labels=["SPAM"]))[1][0] == "SPAM"


def test_sentences_with_commas_are_lines(save):
    lines = ["Hello, is that you", "", '"Well", said the cat', "[note] call me, please"]
    assert read(save("a.txt", "\r\n".join(lines)), labelled=False)[0] == lines


def test_a_second_pass_gives_the_same_and_repeats_no_warning(save, caplog):
    corpus = Corpus(save("a.csv", "text,label\nwin,spam\nlunch,\n"))
    assert corpus.whole() == corpus.whole()
    assert caplog.text.count("no label") == 1 and corpus.share_read == 1 and corpus.rows_read == 2


def test_the_command_line_offers_every_format():
    assert tuple(READERS) == FORMATS


def test_reading_does_not_import_pandas(corpora):
    script = "import sys; from textnb.files.corpus import read; read(sys.argv[1:]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, corpora / "spam_en.csv", corpora / "topics_zh.jsonl"], check=True)


@pytest.mark.parametrize(
    ("name", "documents", "labels"),
    [
        ("spam.csv", 5572, 2),
        ("spam.xlsx", 5572, 2),
        ("Youtube04-Eminem.csv", 448, 2),
        ("imdb_labelled.txt", 1000, 2),
        ("junk_message.txt", 1097, 2),  # the last line has no line end, so `wc -l` says 1,096
        ("odyssey_labels.csv", 90, 3),
        ("data_test_train.xlsx", 2000, 2),
        ("cooking.valid", 1500, None),
        ("西瓜数据集3.0.csv", 17, 2),
        ("fudan_small.tar.xz", 214, 4),
    ],
)
def test_files_from_the_wild(shared_data, name, documents, labels):
    texts, found = read(shared_data / "wild" / name, encoding="gb18030" if "fudan" in name else None)
    assert len(texts) == len(found) == documents
    assert labels in (None, len(set(map(str, found))))


def test_shards_read_elsewhere_as_the_whole_does(save, tmp_path, monkeypatch):
    save("a.csv", "v1,v2\nSpam,win some cash\nham,lunch at noon\nham,see you there\n")
    save("b.csv", "")
    save("c.csv", "v2,v1,label\nfree cash,spam,x\n")
    save("ham/1.txt", "team lunch")
    monkeypatch.chdir(tmp_path)
    corpus = Corpus(["a.csv", "b.csv", "c.csv", "ham"])
    sent, whole = pickle.dumps(corpus.shards(labels=["Spam"])), corpus.whole()
    monkeypatch.chdir(tmp_path / "ham")
    parts = [shard.whole() for shard in pickle.loads(sent)]
    assert [text for texts, _ in parts for text in texts.to_pylist()] == whole[0].to_pylist()
    assert [labels.to_pylist() for _, labels in parts] == [["Spam", "ham", "ham"], [], ["Spam"], ["ham"]]
    with pytest.raises(TextnbError, match="pipe"):
        Corpus("-").shards()


def test_a_review_sheet_has_its_few_labels_last(save):
    rows = "".join(f"text number {n} here,{n % 2},{'ab'[n] if n < 2 else ''},a,1,false,true\n" for n in range(40))
    path = save("a.csv", f"text,kind,verdict,predicted,confidence,unsure,picked_for_review\n{rows}")
    assert read(path)[1] == ["a", "b"]
    assert Corpus(path).columns.origin == Origin.PICKED
    assert Corpus(path, label="predicted").columns.origin == Origin.MACHINE
