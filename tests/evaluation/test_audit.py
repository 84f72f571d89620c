import json

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import textnb


def test_flipped_labels_come_first(topical):
    texts, truth = topical(1500, labels="abc", signal=0.4)
    flipped = np.arange(1500) % 10 == 0
    labels = ["bca"["abc".index(label)] if flip else label for label, flip in zip(truth, flipped, strict=True)]
    found = textnb.audit(texts, labels, top=50)
    assert average_precision_score(flipped, -found.label_probabilities) > 0.95 and len(found.suspects) == 50
    for suspect in found.suspects:
        assert (suspect.label, suspect.suggested) == (labels[suspect.row], truth[suspect.row])
        assert suspect.probability < suspect.confidence
        words = suspect.words.upper().split(", ")
        assert all(word in texts[suspect.row] for word in words)
        owners = [
            (int(word.translate(str.maketrans("ÀÁÂÃÄÅÆÇÈÉ", "0123456789")), 36) - 1000) // 150
            for word in " ".join(words).split()
        ]
        assert "abc".index(suspect.suggested) in owners


def test_copies_do_not_vouch_for_a_wrong_label(topical):
    texts, labels = topical(300, signal=0.5)
    wrong = "a" if labels[0] == "b" else "b"
    found = textnb.audit([texts[0]] * 20 + texts[1:], [wrong] * 20 + labels[1:])
    assert {suspect.row for suspect in found.suspects[:22]} >= set(range(20))  # an odd text may rank above them


def test_conflicts_and_overlap_ignore_case_and_spacing_and_empty_texts():
    texts = ["win cash", "", "team lunch", "WIN  cash", " ", "team lunch", "lunch now"]
    found = textnb.audit(texts, [1, 1, 0, 0, 0, 0, 0], test=["", "other", "Team lunch"])
    assert found.conflicts == (((0, 3), (1, 0), ()),)
    assert found.overlaps == (((2, 5), (0, 0), (2,)),)


def test_the_command_gives_places_and_obeys_no_text(corpora, textnb_command, tmp_path):
    planted = '{"text": "\\u001b[2JThe striker scored a goal and the team won the match", "label": "food"}\n'
    lines = (corpora / "topics_en.jsonl").read_text("utf-8").splitlines(keepends=True)
    (tmp_path / "d.jsonl").write_text("".join(lines) + "\n" + planted, "utf-8")
    found = json.loads(textnb_command("audit", tmp_path / "d.jsonl", "--json").out)
    [suspect] = [suspect for suspect in found["suspects"] if suspect["row"] == len(lines)]
    assert suspect["place"].endswith(f"d.jsonl, line {len(lines) + 2}") and suspect["suggested"].startswith("sport")
    shown = textnb_command("audit", tmp_path / "d.jsonl", "--test", corpora / "topics_en.jsonl").out
    assert "\x1b" not in shown and f"in the test set too: {len(lines)}" in shown


def test_a_reply_does_not_vouch_for_a_wrong_label(topical):
    texts, labels = topical(300, signal=0.5, length=30)
    wrong = "a" if labels[0] == "b" else "b"
    replies = [f"{prefix}: {texts[0]}" for prefix in ("Re", "Fwd", "Re: Re", "Aw")]
    found = textnb.audit([*replies, *texts], [wrong] * 5 + labels[1:])
    assert {suspect.row for suspect in found.suspects[:5]} == set(range(5))


@pytest.mark.parametrize("labels", ["abc", "aab", "aaabbb"])
def test_a_few_texts_repeated_are_too_few_to_judge(labels):
    texts = ["win cash", "team lunch", "rain today", "blue door", "seven geese", "old maps"][: len(labels)]
    found = textnb.audit(texts * 200, list(labels) * 200)
    assert (found.doubted, found.suspects, set(found.too_small)) == (0, (), set(labels))
    assert "too few different texts to judge" in found.summary()


def test_a_label_with_one_row_is_too_small_to_judge(topical):
    texts, labels = topical(300, signal=0.5)
    found = textnb.audit(texts, ["lone", *labels[1:]], top=None)
    assert found.too_small == ("lone",)
    assert "lone" not in {suspect.label for suspect in found.suspects}
    assert np.isnan(found.label_probabilities).nonzero()[0].tolist() == [0]
    assert found.summary().endswith("of 299 documents. Too small to judge: lone.")
