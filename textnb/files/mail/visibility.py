"""Finding the text of a parsed page that a reader cannot see."""

import functools
import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from textnb.files.mail.styles import (
    BLACK,
    UNKNOWN,
    WHITE,
    Colour,
    StyleSheet,
    blends_in,
    colour,
    conceals,
    declarations,
    is_zero,
)

_COLOUR_ATTRIBUTE = re.compile(r"""color\s*+=\s*+["']?+(#?\w{3,20})""")
_BACKGROUND = re.compile(
    r"""b(?:gcolor\s*+=\s*+["']?+|ackground(?:-color)?\s*+:\s*+)(rgb\([\d ,]{5,20}\)|#?\w{3,20})"""
)
_MOST_PAPERS = 20  # background colours that are sought among the colours of the text
_STYLING_ATTRIBUTES = {"style", "hidden", "color", "size", "href", "text", "bgcolor", "background"}
_RELATIVE_SIZE = re.compile(r"[\d.]++(?:em|ex|%)|inherit|smaller|larger")
_PLAIN_MARK = re.compile(r"[.#][a-z_][\w-]*", re.ASCII)
_NO_SHEET = StyleSheet("")
_MOST_MARKS = 100  # past these, it is quicker to look at every element


class _Look(NamedTuple):
    """What an element hands down to its text and its children."""

    removed: bool = False  # which no child can undo
    invisible: bool = False
    sizeless: bool = False
    ink: Colour = BLACK
    paper: Colour = WHITE

    def hides_text(self) -> bool:
        return self.removed or self.invisible or self.sizeless or blends_in(self.ink, self.paper)


class Page:
    """Few elements could hide text, so only those and their relatives are looked at."""

    def __init__(self, source: str) -> None:
        source = source.lower()
        backgrounds = list(dict.fromkeys(_BACKGROUND.findall(source)))[:_MOST_PAPERS]
        self._papers = frozenset([WHITE, *map(colour, backgrounds)])
        self._inks = [ink for ink in set(_COLOUR_ATTRIBUTE.findall(source)) if _is_among(ink, self._papers)]
        self._sheet = _NO_SHEET
        self._looks: dict[int, _Look] = {}

    def styling_selectors(self) -> list[str]:
        """Of the elements whose own attributes could hide text."""
        inks = [f'[color="{ink}" i]' for ink in self._inks] if len(self._inks) <= _MOST_MARKS else ["[color]"]
        return ["[hidden]", "[style]", *inks]

    def may_hide(self, attributes: dict[str, str | None]) -> bool:
        if (style := attributes.get("style")) and _style_may_hide(style, self._papers):
            return True
        return "hidden" in attributes or ("color" in attributes and _is_among(attributes["color"] or "", self._papers))

    def hidden_texts(self, tree: LexborHTMLParser, suspects: list[LexborNode], css: str) -> list[LexborNode]:
        """The text nodes that are not seen. `suspects` are the elements that `may_hide` text."""
        if css:
            self._sheet = StyleSheet(css)
            suspects = suspects + self._hidden_by_sheet(tree)
        hidden, visited = [], set()
        for suspect in suspects:
            waiting = [suspect] if self._look(suspect).hides_text() else []
            while waiting:
                element = waiting.pop()
                if element.mem_id not in visited:
                    visited.add(element.mem_id)
                    hides = self._look(element).hides_text()
                    for child in element.iter(include_text=True):
                        if child.is_element_node:
                            waiting.append(child)
                        elif hides and child.is_text_node:
                            hidden.append(child)
        return hidden

    def _hidden_by_sheet(self, tree: LexborHTMLParser) -> list[LexborNode]:
        selectors = set()
        for selector, rule in self._sheet.rules.items():
            if any(_may_hide(each.name, each.value, self._papers) for each in rule.values()):
                selectors.add(_matching(selector))
        if not selectors:
            return []
        return tree.css("*" if len(selectors) > _MOST_MARKS else f":is({', '.join(selectors)})")

    def _look(self, element: LexborNode) -> _Look:
        unknown: list[LexborNode] = []
        above: LexborNode | None = element
        while above is not None and above.mem_id not in self._looks and above.is_element_node:
            unknown.append(above)
            above = above.parent
        look = _Look() if above is None else self._looks.get(above.mem_id, _Look())
        for each in reversed(unknown):
            style = self._style(each)
            look = self._looks[each.mem_id] = _inherited(look, tuple(style.items())) if style else look
        return look

    def _style(self, element: LexborNode) -> dict[str, str]:
        """Attributes say least, and then the declarations in their order of strength."""
        attributes = element.attributes
        if not self._sheet.rules and _STYLING_ATTRIBUTES.isdisjoint(attributes):
            return {}
        tag = element.tag or ""
        style = _said_by_attributes(tag, attributes)
        if not self._sheet.rules and "style" not in attributes:
            return style
        found = declarations(inline) if (inline := attributes.get("style")) else []
        if self._sheet.rules:
            found += self._sheet.declarations_for(tag, attributes.get("class") or "", attributes.get("id") or "")
        for each in sorted(found):
            if each.name == "font":
                style["font-size"] = "0" if is_zero(re.split("[ /]", each.value)[0]) else "medium"
            else:
                style["background" if each.name == "background-color" else each.name] = each.value
        return style


def _matching(selector: str) -> str:
    """A selector for at least the elements that this one matches."""
    if not (mark := _PLAIN_MARK.search(selector)):
        return selector if selector.isascii() and selector.isalpha() else "*"
    return f'[{"class" if mark[0][0] == "." else "id"}*="{mark[0][1:]}" i]'


@functools.lru_cache(1024)
def _is_among(ink: str, papers: frozenset[Colour]) -> bool:
    return any(blends_in(colour(ink), paper) for paper in papers)


def _may_hide(name: str, value: str, papers: frozenset[Colour]) -> bool:
    return _is_among(value, papers) if name == "color" else conceals(name, value)


@functools.lru_cache(1024)  # a page repeats a few styles
def _style_may_hide(style: str, papers: frozenset[Colour]) -> bool:
    return any(_may_hide(each.name, each.value, papers) for each in declarations(style))


def _said_by_attributes(tag: str, attributes: dict[str, str | None]) -> dict[str, str]:
    style = {"display": "none"} if "hidden" in attributes else {}
    if tag in ("font", "x-font"):
        if ink := attributes.get("color"):
            style["color"] = ink
        if "size" in attributes:
            style["font-size"] = "medium"
    elif tag in ("a", "x-a") and "href" in attributes:
        style["color"] = UNKNOWN
    elif tag == "body" and (ink := attributes.get("text")):
        style["color"] = ink
    if paper := attributes.get("bgcolor"):
        style["background"] = paper
    if attributes.get("background"):
        style["background-image"] = UNKNOWN
    return style


@functools.lru_cache(1024)
def _inherited(parent: _Look, declared: tuple[tuple[str, str], ...]) -> _Look:
    style = dict(declared)
    removed, invisible, sizeless, ink, paper = parent
    is_flat = is_zero(style.get("height", "")) or is_zero(style.get("max-height", ""))
    is_clipped = is_flat and style.get("overflow") == "hidden"
    removed = removed or is_clipped or style.get("display") == "none" or is_zero(style.get("opacity", ""))
    if style.get("visibility", "inherit") != "inherit":
        invisible = conceals("visibility", style["visibility"])
    if size := style.get("font-size"):
        sizeless = is_zero(size) or (sizeless and bool(_RELATIVE_SIZE.fullmatch(size)))
    if style.get("color", "inherit") != "inherit":
        ink = colour(style["color"])
    if style.get("background-image", "none") != "none":
        paper = UNKNOWN
    elif style.get("background", "none") not in ("none", "transparent", "inherit"):
        paper = colour(style["background"])
    return _Look(removed, invisible, sizeless, ink, paper)
