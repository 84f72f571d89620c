"""The examples in the docs and the docstrings run, and print what they show."""

import doctest
import importlib
import math
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import textnb
from textnb.cli.main import cli

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
API_PAGE = ROOT / "docs/api.md"  # its examples are those of the docstrings
WRITTEN_PAGES = [page for page in PAGES if page != API_PAGE]
DECIMAL = r"\d+\.\d+"


def agrees(shown, printed):
    """`...` stands for any text. Spacing is free, and a decimal number may be slightly off, as machines differ."""
    pattern = ""
    for part in re.split(rf"(\s*\.\.\.\s*|{DECIMAL}|\s+)", shown.strip()):
        if part.strip() == "...":
            pattern += ".*?"
        elif re.fullmatch(DECIMAL, part):
            pattern += f"({DECIMAL})"
        else:
            pattern += r"\s+" if part.isspace() else re.escape(part)
    found = re.fullmatch(pattern, printed.strip(), re.DOTALL)
    return bool(found) and all(map(is_near, re.findall(DECIMAL, shown), found.groups()))


def is_near(shown, printed):
    last_digit = 10.0 ** -len(shown.partition(".")[2])
    return math.isclose(float(shown), float(printed), rel_tol=0.005, abs_tol=1.5 * last_digit)


class NearChecker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return agrees(want, got)


def without_notes(shown, notes):
    """An example may show any of the lines that went to standard error, or leave them out."""
    lines = shown.splitlines()
    return "\n".join(line for line in lines if line == "..." or not any(agrees(line, note) for note in notes))


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def run_python(block, names):
    examples, report = doctest.DocTestParser().get_doctest(block, names, "the page", None, 0), []
    doctest.DocTestRunner(NearChecker()).run(examples, out=report.append, clear_globs=False)
    assert not report, "".join(report)
    names.update(examples.globs)


def run_commands(block, textnb_command):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        if command.startswith("textnb "):
            status, out, err = textnb_command(*shlex.split(command)[1:])
        else:
            done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
            status, out, err = done.returncode, done.stdout, done.stderr
        assert status == 0, f"{command}\n{err}"
        assert agrees(without_notes(shown, err.splitlines()), out), f"{command}\n{err}{out}"


@pytest.mark.parametrize("page", WRITTEN_PAGES, ids=lambda page: page.name)
def test_a_page_of_examples(page, textnb_command, corpora, tmp_path, monkeypatch):
    """`console` and `pycon` blocks are run, and a block such as `python fill.py` is saved under that name."""
    shutil.copytree(corpora, tmp_path / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for block in parsed(page):
        if block.info == "pycon":
            run_python(block.content, names)
        elif block.info == "console":
            run_commands(block.content, textnb_command)
        elif block.info.startswith("python "):
            Path(block.info.split()[1]).write_text(block.content, "utf-8")


@pytest.mark.parametrize(
    ("printed", "is_accepted"),
    [
        ("spam  0.9726 of 120\nmore\nend", True),
        ("spam 0.9731 of 120 end", True),
        ("spam 0.9126 of 120 end", False),
        ("spam 0.9726 of 121 end", False),
        ("ham 0.9726 of 120 end", False),
        ("spam 0.9726 of 120 end, and more", False),
    ],
)
def test_only_small_differences_in_decimals_are_forgiven(printed, is_accepted):
    assert agrees("spam 0.9726 of 120\n...\nend\n", printed) == is_accepted


def anchors_of(page):
    """As GitHub makes them from the headings. It numbers any that repeat."""
    blocks = parsed(page)
    headings = [blocks[place + 1].content for place, block in enumerate(blocks) if block.type == "heading_open"]
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {*counts, *(f"{anchor}-{repeat}" for anchor, count in counts.items() for repeat in range(1, count))}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "corpora/README.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in set(re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_docstrings(monkeypatch):
    monkeypatch.chdir(ROOT)
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(textnb.__path__, "textnb.")]
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = [doctest.testmod(module, optionflags=flags) for module in modules]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts/api_reference.py"))["page"]()
    assert page == API_PAGE.read_text("utf-8"), "run `python scripts/api_reference.py`"
    assert [name for name in textnb.__all__ if f"\n### {name}\n" not in page] == []


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text("utf-8") for page in WRITTEN_PAGES)

    def names(group, path):
        for name in group.list_commands(None):
            command = group.get_command(None, name)
            yield f"{path} {name}"
            yield from (option.opts[0] for option in command.params if option.opts[0].startswith("-"))
            if hasattr(command, "list_commands"):
                yield from names(command, name)

    assert sorted({name for name in names(cli, "textnb") if name not in manual}) == []
