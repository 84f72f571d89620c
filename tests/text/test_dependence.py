import shutil

import pytest
import regex

import textnb
from textnb import Vectorizer
from textnb.text import lexicon, tokenizer
from textnb.text.characters import GAP, character_tables
from textnb.text.dependence import dependence, harmful_changes


def recorded(text, **options):
    """A function that says which changes since now touch the words of the text."""
    vectorizer = Vectorizer(**options).fit([text])
    model = vectorizer.extractor_.tokenizer, vectorizer.features_.words_beyond_ascii()
    saved = dependence(*model)
    return lambda: harmful_changes(saved, lambda: dependence(*model))


@pytest.fixture
def edit_dictionary(tmp_path, monkeypatch):
    def edit(old, new):
        shutil.copytree(lexicon._jieba_folder() / "finalseg", tmp_path / "finalseg")
        assert old.encode() in lexicon.dictionary()
        (tmp_path / "dict.txt").write_bytes(lexicon.dictionary().replace(old.encode(), new.encode(), 1))
        monkeypatch.setattr(lexicon, "_jieba_folder", lambda: tmp_path)
        lexicon._load.cache_clear()

    yield edit
    lexicon._load.cache_clear()


@pytest.mark.parametrize(
    ("old", "new", "noticed"),
    [("\n北京 ", "\n猫吃 9000 n\n北京 ", True), ("\n北京 ", "\n北京 1", True), ("\n上海 ", "\n上海 1", False)],
)
def test_another_dictionary(edit_dictionary, old, new, noticed):
    chinese, french = recorded("北京的猫吃鱼"), recorded("café crème")
    edit_dictionary(old, new)
    assert chinese() == (["jieba's dictionary"] if noticed else [])
    assert french() == []


def test_a_model_warns_until_it_is_trained_again(edit_dictionary, tmp_path, caplog):
    path, texts, labels = tmp_path / "model", ["北京的猫吃鱼", "狗"], ["cat", "dog"]
    textnb.Classifier("multinomial").fit(texts, labels).save(path)
    edit_dictionary("\n北京 ", "\n猫吃 9000 n\n北京 ")
    textnb.load(path).partial_fit(["狗"], ["dog"]).save(path)
    textnb.load(path).fit(texts, labels).save(path)
    textnb.load(path)
    assert caplog.text.count("jieba's dictionary changed since") == 2


def test_other_tables_in_opencc(monkeypatch):
    touched, untouched = recorded("免費", simplify=True), recorded("領取", simplify=True)
    convert = tokenizer._converter()
    monkeypatch.setattr(tokenizer, "_converter", lambda: lambda text: convert(text.replace("費", "沸")))
    assert (touched(), untouched()) == (["OpenCC"], [])


def test_other_properties_in_regex(monkeypatch):
    touched, untouched, english = recorded("café"), recorded("über"), recorded("plain")
    monkeypatch.setattr(regex, "__version__", "9999")
    assert touched() == []
    character_tables(ascii_only=False).kinds[ord("é")] = GAP
    try:
        assert (touched(), untouched(), english()) == (["regex"], [], [])
    finally:
        character_tables.cache_clear()
