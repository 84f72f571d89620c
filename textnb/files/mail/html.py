"""What a reader sees of an HTML part, and where it links. Nothing is ever fetched."""

import functools
import re
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from textnb.files.mail import limits
from textnb.files.mail.mends import Mends
from textnb.files.mail.visibility import Page

_FLAGS = re.IGNORECASE | re.ASCII
# These tags part words. A word runs on through any other, as in pr<b>iz</b>e.
_BLOCKS = r"t[dhr]\b|br|p\b|div|li\b|table|h[1-6r]|center|block|pre|d[dt]|option|section|article|header|footer"
_BREAKING = re.compile(f"<(?=/?+(?:{_BLOCKS}))", _FLAGS)
# A parser copies each of these that is left open into every later paragraph, so a small part could fill
# the memory. Under another name they are ordinary elements.
_FORMATTING = r"(?=(?:[abisu]|font|strong|em|big|small|strike|tt|code|nobr)[\s/>])"
_OPENS_FORMATTING = re.compile(f"<{_FORMATTING}", _FLAGS)
_CLOSES_FORMATTING = re.compile(f"</{_FORMATTING}", _FLAGS)
_HARMLESS_TAGS = 1000
_UNSEEN = ("script", "style", "title")
_HIDING_ATTRIBUTES = frozenset(["style", "hidden", "color"])
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", _FLAGS)
_STYLING = re.compile("style|hidden|color", _FLAGS)
_NO_SIZE = re.compile(r"font-size\s*:\s*0(?![.\d]*[1-9])", _FLAGS)
_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<(style|script)\b.*?(?:</\1>|\Z)|<[^<>]*+>", _FLAGS | re.DOTALL)
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-z][^\s/>]*+)[^>]*+", re.DOTALL)
_NEVER_NESTED = {"br", "hr", "img", "meta", "p", "li"}  # not even inside <svg>
_STRETCH = re.compile(r".{1,100000}[^&]*+", re.DOTALL)  # ends between entities, each of which costs memory
_ADDRESS = re.compile(r"""(?:href|src)\s*+=\s*+["']?([^\s"'>]+)""", _FLAGS)


class Html(NamedTuple):
    text: str
    links: list[str]
    is_as_seen: bool = True  # otherwise the text may have what a reader does not see


def read_html(source: str, *, room: int, mends: Mends | None = None) -> Html:
    """A source past `room`, or too deep, has its tags stripped without parsing."""
    mends = mends or Mends()
    spaced = _BREAKING.sub(" <", source)
    tag_count = spaced.count("<")
    if len(source) > room or (tag_count**2 > 2 * limits.HTML_STEPS and _is_too_deep(source, mends)):
        stretches = _STRETCH.findall(_MARKUP.sub("", spaced))
        return Html("".join(map(unescape, stretches)), _ADDRESS.findall(source), not _STYLING.search(source))
    if tag_count > _HARMLESS_TAGS:
        spaced = _CLOSES_FORMATTING.sub("</x-", _OPENS_FORMATTING.sub("<x-", spaced))
    tree = LexborHTMLParser(spaced)
    page, links, suspects, unseen, was_hiding = Page(source), [], [], [], False
    for node in tree.css(_selector(page.styling_selectors())):
        attributes = node.attributes
        if link := attributes.get("href") or attributes.get("src"):
            links.append(link)
        if node.tag in _UNSEEN:
            unseen.append(node)
        if not _HIDING_ATTRIBUTES.isdisjoint(attributes):
            if page.may_hide(attributes) and node.tag not in _UNSEEN:
                suspects.append(node)
            was_hiding = was_hiding or "hidden" in attributes or _may_have_hidden(attributes.get("style"))
    css = " ".join([_rules_of(node) for node in unseen if node.tag == "style"])
    hidden = page.hidden_texts(tree, suspects, css)
    if (hidden or was_hiding) and not mends.apply():
        return Html(_former_text(tree), links)
    for node in hidden:
        if not (node.text_content or "").isspace():
            node.decompose()
    # Children go before their parents, so that no node is touched after it is gone.
    for node in reversed(unseen):
        node.decompose()
    return Html(tree.text(), links)


def _selector(styling: list[str]) -> str:
    return f":is([href], [src], {', '.join([*_UNSEEN, *styling])})"


def _rules_of(style: LexborNode) -> str:
    is_conditional = (style.attributes.get("media") or "all").lower() not in ("all", "screen")
    return f"@media {{{style.text()}}}" if is_conditional else style.text()


def _is_too_deep(source: str, mends: Mends) -> bool:
    """At each tag, the parser may look through all the elements that are open."""
    opened: list[str] = []
    steps = 0
    for closes, name in _TAG.findall(source.lower()):
        steps += len(opened)
        if closes and opened and opened[-1] == name:
            opened.pop()
        elif name and not closes and name not in _NEVER_NESTED:
            opened.append(name)
    return steps > limits.HTML_STEPS_EVER or (steps > limits.HTML_STEPS and mends.apply())


def _former_text(tree: LexborHTMLParser) -> str:
    for node in reversed(tree.css(_selector(["[hidden]", "[style]"]))):
        if node.tag in _UNSEEN or _was_hidden(node):
            node.decompose()
    return tree.text()


@functools.lru_cache(1024)
def _may_have_hidden(style: str | None) -> bool:
    return bool(style and (_HIDING.search(style) or _NO_SIZE.search(style)))


def _was_hidden(node: LexborNode) -> bool:
    """The rule of format 1 stores."""
    attributes = node.attributes
    style = attributes.get("style") or ""
    return "hidden" in attributes or bool(
        _HIDING.search(style) or (_NO_SIZE.search(style) and next(node.iter(), None) is None)
    )
