"""With the real default encoder, which these download once. They need the `teacher` extra, as .ci/run has it."""

import json
import socket
import subprocess
import sys

import pytest

import textnb
from textnb import Classifier, TextnbError, fit_with_unlabelled
from textnb.training import pretrained

library = pytest.importorskip("sentence_transformers", reason="the teacher extra is not installed")
torch = pytest.importorskip("torch")


def split(path):
    """Three labelled documents of each label; then half of the rest as unlabelled, and half to test on."""
    rows, few, rest = zip(*textnb.read(path), strict=True), [], []
    for text, label in rows:
        (few if sum(label == other for _, other in few) < 3 else rest).append((text, label))
    return [list(map(list, zip(*part, strict=True))) for part in (few, rest[::2], rest[1::2])]


@pytest.fixture
def folder(tmp_path):
    """A tiny encoder of random weights, with a dense layer after its pooling."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path / "bert")
    BertTokenizer(vocab={word: place for place, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    model = library.SentenceTransformer(str(tmp_path / "bert"), local_files_only=True)
    model.append(library.sentence_transformer.modules.Dense(8, 4))
    model.save(str(tmp_path / "encoder"), create_model_card=False)
    return tmp_path / "encoder"


@pytest.mark.parametrize("name", ["topics_en.jsonl", "topics_zh.jsonl"])
def test_it_teaches_english_and_chinese(corpora, name):
    (few, (others, _), test), taught = split(corpora / name), Classifier()
    assert fit_with_unlabelled(taught, *few, others, teacher=True).teacher_used
    assert taught.score(*test) > Classifier().fit(*few).score(*test) + 0.1


def test_from_names_alone_to_a_model_that_needs_no_encoder(corpora, textnb_command, tmp_path):
    texts, labels = textnb.read(corpora / "topics_en.jsonl")
    names, others = ",".join(set(labels)), corpora / "unlabelled_en.txt"
    outcome = textnb_command("train", "--label-names", names, "--unlabelled", others, "--teacher", "-o", tmp_path / "m")
    assert outcome.status == 0 and textnb.load(tmp_path / "m").score(texts, labels) > 0.6
    program = "import sys, textnb; textnb.load(sys.argv[1]).predict(['a goal']); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, tmp_path / "m"], check=True)


def test_a_folder_needs_no_network(folder, monkeypatch):
    for name in "getaddrinfo", "create_connection":
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("it used the network"))
    assert pretrained.load_embedder(folder)(["cat", "dog cat"]).shape == (2, 4)
    with pytest.raises(TextnbError, match="there is no folder"):
        pretrained.load_embedder(folder / "mistyped")


@pytest.mark.parametrize("layer", [".", "2_Dense"])
def test_pickled_weights_are_refused(folder, layer):
    from safetensors.torch import load_file

    torch.save(load_file(folder / layer / "model.safetensors"), folder / layer / "pytorch_model.bin")
    (folder / layer / "model.safetensors").unlink()
    with pytest.raises(TextnbError, match="is a pickle"):
        pretrained.load_embedder(folder)


def test_a_model_s_own_code_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()\nclass Layer: ...\n")
    modules = json.loads((folder / "modules.json").read_text())
    modules[-1]["type"] = "own.Layer"
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(TextnbError, match="no code of its own"):
        pretrained.load_embedder(folder)
    assert not (folder / "ran").exists()
