"""What a reader sees of an HTML part, and where it links. Nothing is ever fetched."""

import re
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

_FLAGS = re.IGNORECASE | re.ASCII
# These tags part words. A word runs on through any other, as in pr<b>iz</b>e.
_BLOCKS = r"p\b|br|t[dhr]\b|div|li\b|h[1-6r]|table|center|block|pre|d[dt]|option|section|article|header|footer"
_BREAKING = re.compile(f"<(?=/?+(?:{_BLOCKS}))", _FLAGS)
# A parser copies each of these that is left open into every later paragraph, so a small part could fill
# the memory. Under another name they are ordinary elements.
_FORMATTING = r"(?=(?:[abisu]|font|strong|em|big|small|strike|tt|code|nobr)[\s/>])"
_OPENS_FORMATTING = re.compile(f"<{_FORMATTING}", _FLAGS)
_CLOSES_FORMATTING = re.compile(f"</{_FORMATTING}", _FLAGS)
_HARMLESS_TAGS = 1000
_UNSEEN = ("script", "style", "title")
_OF_INTEREST = f":is([href], [src], [hidden], [style], {', '.join(_UNSEEN)})"
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", _FLAGS)
_NO_SIZE = re.compile(r"font-size\s*:\s*0(?![.\d]*[1-9])", _FLAGS)
_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<(style|script)\b.*?(?:</\1>|\Z)|<[^<>]*+>", _FLAGS | re.DOTALL)
_STRETCH = re.compile(r".{1,100000}[^&]*+", re.DOTALL)  # ends between entities, each of which costs memory
_ADDRESS = re.compile(r"""(?:href|src)\s*+=\s*+["']?([^\s"'>]+)""", _FLAGS)


def read_html(source: str, *, room: int) -> tuple[str, list[str]]:
    """The text and the links. A source longer than `room` is not parsed, so its hidden text is read too."""
    spaced = _BREAKING.sub(" <", source)
    if len(source) > room:
        stretches = _STRETCH.findall(_MARKUP.sub("", spaced))
        return "".join(map(unescape, stretches)), _ADDRESS.findall(source)
    if spaced.count("<") > _HARMLESS_TAGS:
        spaced = _CLOSES_FORMATTING.sub("</x-", _OPENS_FORMATTING.sub("<x-", spaced))
    tree = LexborHTMLParser(spaced)
    links = []
    # Children go before their parents, so that no node is touched after it is gone.
    for node in reversed(tree.css(_OF_INTEREST)):
        attributes = node.attributes
        links.append(attributes.get("href") or attributes.get("src") or "")
        if node.tag in _UNSEEN or "hidden" in attributes or _hides(attributes.get("style"), node):
            node.decompose()
    return tree.text(), links[::-1]


def _hides(style: str | None, node: LexborNode) -> bool:
    if not style:
        return False
    # Layouts give a box no font size, and set it again on the elements inside.
    return bool(_HIDING.search(style) or (_NO_SIZE.search(style) and next(node.iter(), None) is None))
