import csv
import http.client
import json
import shutil
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

MARKUP = '</p><script>document.title="run"</script><img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


class Tab:
    def __init__(self, browser, address, **options):
        self.page, self.errors, self.requests = browser.new_page(**options), [], []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("console", lambda line: "Failed to load" in line.text or self.errors.append(line.text))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        self.shows("#card", "Row")

    @property
    def row(self):
        return int(self.page.get_attribute("#card", "data-row"))

    def shows(self, selector, text):
        from playwright.sync_api import expect

        expect(self.page.locator(selector)).to_contain_text(text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, key, text):
        self.press(key)
        self.page.keyboard.insert_text(text)
        self.press("Enter")

    def moves_on(self, act, *arguments):
        row = self.row
        act(*arguments)
        self.page.wait_for_selector(f'#card:not([data-row="{row}"])')
        return row


def saved():
    with Path("answers.csv").open(newline="", encoding="utf-8") as file:
        return [(int(row["id"][1:]), row["label"]) for row in csv.DictReader(file) if row["id"]]


def test_the_whole_job_by_keyboard(browser, start_command, topics):
    names = sorted(set(topics))
    _, address = start_command("--label-names", ",".join(names))
    tab = Tab(browser, address)
    rows = [tab.moves_on(tab.press, str(1 + names.index(topics[tab.row]))) for _ in range(24)]
    assert saved() == [(row, topics[row]) for row in rows]
    skipped = tab.moves_on(tab.press, "s")
    tab.moves_on(tab.press, "u")
    assert (tab.row, len(saved())) == (skipped, 24)
    tab.moves_on(tab.type, "t", topics[skipped][:3].upper())
    added = tab.moves_on(tab.type, "t", "其他")
    assert saved()[-2:] == [(skipped, topics[skipped]), (added, "其他")]
    tab.page.get_by_label("Rename 其他").focus()
    tab.type("Enter", "other")
    tab.shows("#labels", "other")
    assert saved()[-1] == (added, "other")
    tab.type("/", "zzzz")
    tab.shows("#problem", "No unlabelled document holds")
    tab.press("Escape", "W")
    tab.shows("#word-lists", "other")
    tab.page.focus("#word")
    tab.type("End", "the")
    tab.shows("#effect", "now go to")
    tab.page.get_by_label("Take back: the").press("Enter")
    tab.shows("#effect", "changed label")
    tab.press("L")
    tab.shows("#card", "Evidence for")
    tab.press("C")
    tab.shows("#card", "Random sample")
    assert tab.page.locator(".for, .against, .chance, .proposed").count() == 0
    for _ in range(8):
        tab.moves_on(tab.press, str(1 + names.index(topics[tab.row])))
    tab.press("m")
    tab.shows("#measured", "from 8 checked rows")
    tab.press("M")
    tab.page.wait_for_selector("#card h2, #card .text")
    tab.press("F")
    tab.page.locator("#model").press("Enter")
    tab.shows("#finished", "--checked answers.csv")
    assert len(Path("answers.labelled.csv").read_text().splitlines()) == 1 + len(topics)
    assert tab.errors == [] and all(request.startswith(address) for request in tab.requests)


def test_a_reload_a_second_tab_and_a_kill_lose_nothing(browser, start_command, topics, textnb_command):
    process, address = start_command("--label-names", "a,b", "--multi-label")
    first, second = Tab(browser, address), Tab(browser, address)
    row = first.row
    first.page.reload()
    first.shows("#card", f"Row {row + 1}")
    first.moves_on(first.press, "1", "2", "Enter")
    second.moves_on(second.press, "Enter")
    second.shows("#problem", "another tab")
    # The model may have learnt the first answer by now, and then its guess is ticked.
    buttons = second.page.locator("button[aria-pressed]").all()
    unticking = [
        key for key, button in zip("12", buttons, strict=True) if button.get_attribute("aria-pressed") == "true"
    ]
    other = second.moves_on(second.press, *unticking, "Enter")
    assert "another review" in textnb_command("review", "data.csv", "-o", "answers.csv").err
    process.kill(), process.wait()
    second.press("s")
    second.shows("#problem", "run the same command again")
    assert saved() == [(row, "a|b"), (other, "[]")]
    process, address = start_command()
    Tab(browser, address).shows("#tally", "2 labelled")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0


def test_any_document_stays_text_in_a_narrow_window(browser, start_command, write_data):
    texts = [MARKUP, "这是一条很好的评论。" * 9, "مرحبا بالعالم، هذا نص عربي", "long" * 20_000 + " the end"]
    write_data(texts)
    options = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    tab = Tab(browser, start_command()[1], **options)
    tab.shows("#lead", "Start by naming a label")
    for label in MARKUP, "x" * 90, MARKUP, "x" * 90:
        assert tab.page.text_content(".text") == texts[tab.row][:3000]
        assert tab.page.locator(".text:dir(rtl)").count() == (tab.row == 2)
        if tab.row == 3:
            tab.page.click(".fields button")
            tab.shows(".fields button", "27,008 characters left")
            tab.page.click(".fields button")
            tab.shows(".text", "the end")
        tab.moves_on(tab.type, "t", label)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
    tab.shows("#card", "Every document has an answer")
    tab.press("W")
    tab.shows("#word-lists", MARKUP)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (tab.page.locator("main img, main script").count(), tab.page.title(), tab.errors) == (0, "textnb review", [])


def test_among_many_labels_keys_and_typing_follow_the_list(browser, start_command, topics):
    names = [f"card_{name}" for name in (*"bcdefghijk", "charge", "arrival")]
    tab = Tab(browser, start_command("--label-names", ",".join(names))[1])
    tab.moves_on(tab.type, "t", "card ar")
    tab.press("t", "a", "r", "Space", "r", "ArrowDown")
    tab.moves_on(tab.press, "Enter")
    listed = tab.page.locator(".label", has=tab.page.get_by_text("3", exact=True)).locator(".name").inner_text()
    tab.moves_on(tab.press, "3")
    assert [label for _, label in saved()] == ["card_arrival", "card_c", listed]


def test_it_answers_only_its_own_page(start_command, topics):
    address = urlsplit(start_command()[1])

    def ask(path, body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        headers = {"Content-Type": "application/json"} | headers
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            assert "default-src 'none'" in response.headers["Content-Security-Policy"]
            return response.status

    add, name = f"{address.path}api/add", json.dumps({"name": "a"})
    assert address.hostname == "127.0.0.1"
    assert ask(address.path) == ask(add, name, Origin=f"http://{address.netloc}") == 200
    assert {ask("/"), ask("/wrong/"), ask("/%C3%A9/"), ask("/wrong/api/add", name)} == {403}
    assert ask(address.path, Host=f"example.test:{address.port}") == 403
    assert {ask(add, name, Origin=origin) for origin in ("null", "http://example.test", "http://127.0.0.1:1")} == {403}
    assert ask(add, name, **{"Content-Type": "text/plain"}) == 415
    assert {ask(add, body) for body in ("[]", "{", '{"name": 1}')} == {400}
    assert ask(f"{address.path}..%2Fweb.py") == 404
