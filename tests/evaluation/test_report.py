import json
import mailbox
import shutil

import numpy as np
import pytest
from sklearn.feature_selection import mutual_info_classif

import textnb
from textnb.evaluation import curves

MARKUP = '</td><script>document.title="run"</script><img src=x onerror=alert(1)> $\\frac{$ &amp;'
LABELS = {"垃圾": '垃圾<img src=x onerror="alert(1)">', "正常": "正常 $^$"}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def marked_up(corpora, tmp_path):
    rows = zip(*textnb.read(corpora / "spam_zh.csv"), strict=True)
    lines = (json.dumps({"text": MARKUP + text, "label": LABELS[label]}) for text, label in rows)
    (tmp_path / "data.jsonl").write_text("\n".join(lines))
    return tmp_path / "data.jsonl"


@pytest.mark.parametrize(("command", "charts"), [("compare", 4), ("evaluate", 1)])
def test_the_page_in_a_browser(browser, textnb_command, marked_up, tmp_path, command, charts):
    textnb_command("train", marked_up, "-o", tmp_path / "m")
    model = [tmp_path / "m"] * (command == "evaluate")
    assert textnb_command(command, *model, marked_up, "--report", tmp_path / "r.html").status == 0
    page, requests, complaints = browser.new_page(viewport={"width": 700, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.goto((tmp_path / "r.html").as_uri())
    assert (len(requests), complaints, page.locator("script, img").count()) == (1, [], 0)
    assert [chart.bounding_box()["height"] > 150 for chart in page.locator("svg").all()] == [True] * charts
    assert all(label in page.inner_text("body") for label in LABELS.values())
    assert page.locator(".sample").count() == 6
    shades = page.locator(".sample td span").evaluate_all("all => all.map(s => getComputedStyle(s).backgroundColor)")
    assert len(set(shades)) > 10
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_mail_is_quoted_only_on_request(textnb_command, corpora, tmp_path):
    boxes = {label: mailbox.mbox(tmp_path / f"{label}.mbox") for label in ("ham", "spam")}
    for text, label in zip(*textnb.read(corpora / "spam_en.csv"), strict=True):
        boxes[label].add(f"From: ann@example.test\nSubject: confidential\n\nconfidential {text}\n".encode())
    for box in boxes.values():
        box.close()
    data, report = [tmp_path / "ham.mbox", tmp_path / "spam.mbox"], tmp_path / "r.html"
    textnb_command("train", *data, "-o", tmp_path / "m")
    for command in ["compare", "--alpha", "1"], ["evaluate", tmp_path / "m"]:
        for asked in False, True:
            assert textnb_command(*command, *data, "--report", report, *["--samples"] * asked).status == 0
            assert ("confidential" in report.read_text("utf-8")) == asked


def test_words_are_ranked_by_mutual_information(corpora):
    trial = textnb.compare(*textnb.read(corpora / "topics_en.jsonl"), models=["multinomial"], alphas=[1]).trial
    examples = curves._splits(trial, textnb.Candidate.textbook("multinomial"))[0][0]
    examples = examples.only(np.arange(len(examples.known.vocabulary)) < 150)
    ours = curves._information(examples) / len(examples)
    theirs = mutual_info_classif(examples.encoded.words.toarray() > 0, examples.targets.codes, discrete_features=True)
    np.testing.assert_allclose(ours - ours[0], theirs - theirs[0], atol=1e-12)


def test_each_curve_on_test_data_ends_at_the_plain_model(corpora):
    texts, labels = textnb.read(corpora / "topics_en.jsonl")
    train, test = (texts[:120], labels[:120]), (texts[120:], labels[120:])
    trial = textnb.compare(*train, test=test, models=["bernoulli"], alphas=[1]).trial
    expected = textnb.Classifier("bernoulli").fit(*train).score(*test)
    for curve in curves.by_vocabulary_size, curves.by_training_size:
        assert curve(trial, ["bernoulli"]).accuracy["bernoulli"][-1] == expected
    on_everything = textnb.Classifier().fit(*train).score(*test)
    with_auto = textnb.compare(*train, test=test, alphas=[1]).trial
    assert curves.by_training_size(with_auto, ["auto"]).accuracy["auto"][-1] == on_everything
    assert curves.by_smoothing(trial, ["bernoulli"]).accuracy["bernoulli"][curves.ALPHAS.index(1)] == expected
