"""The part of CSS that decides whether text can be seen. Where it is in doubt, the text is shown."""

import functools
import re
from typing import NamedTuple

Colour = tuple[int, int, int] | str  # red, green and blue, or a name
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
UNKNOWN = "unknown"

_NAMED: dict[str, Colour] = {"white": WHITE, "black": BLACK}
_SAME_TO_THE_EYE = 8  # of 255, in each channel
_HEX = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_RGB = re.compile(r"rgb\( *(\d{1,3})[ ,]+(\d{1,3})[ ,]+(\d{1,3}) *\)")
_ZERO = re.compile(r"(?:0++\.?+0*+|\.0++)[a-z%]*+")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_DECLARATION = re.compile(
    r";\s*+(display|visibility|opacity|font-size|font|color|background(?:-color|-image)?|(?:max-)?height|overflow)"
    r"\s*+:([^;!]*+)(!\s*+important)?"
)
_BRACES = re.compile(r"([^{}]*+)([{}]|\Z)")
_SIMPLE_SELECTOR = re.compile(r"\*|[\w-]*+(?:[.#][\w-]++)?")
_CONDITIONS = re.compile(r"\[[^\[\]]*+\]|\([^()]*+\)|:[\w:-]*+")
_COMBINATOR = re.compile(r"[\s>+~]")
_INLINE, _DOUBTFUL = 1000, 999  # specificities


class Declaration(NamedTuple):
    """Of several for one property, the greatest wins."""

    important: bool
    specificity: int
    order: int
    name: str
    value: str


def is_zero(length: str) -> bool:
    return bool(_ZERO.fullmatch(length))


def conceals(name: str, value: str) -> bool:
    """Whether this may hide text whatever its colour."""
    if name in ("opacity", "font-size", "height", "max-height"):
        return is_zero(value)
    return (name, value) in (("display", "none"), ("visibility", "hidden"), ("visibility", "collapse"))


@functools.lru_cache(1024)
def colour(value: str) -> Colour:
    value = value.strip().lower()
    if found := _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))
        return red, green, blue
    if found := _RGB.fullmatch(value):
        return int(found[1]), int(found[2]), int(found[3])
    return _NAMED.get(value, value) if value.isalpha() and value not in ("inherit", "initial", "auto") else UNKNOWN


@functools.lru_cache(1024)
def blends_in(ink: Colour, paper: Colour) -> bool:
    if isinstance(ink, str) or isinstance(paper, str):
        return ink == "transparent" or ink == paper != UNKNOWN
    return all(abs(one - other) <= _SAME_TO_THE_EYE for one, other in zip(ink, paper, strict=True))


def declarations(block: str, specificity: int = _INLINE, order: int = 0) -> list[Declaration]:
    found = _DECLARATION.findall(";" + _COMMENT.sub("", block).lower())
    return [
        Declaration(bool(important), specificity, order + place, name, value.strip())
        for place, (name, value, important) in enumerate(found)
    ]


class StyleSheet:
    """Rules by their selector, so that an element finds its own in time that does not grow with the sheet.

    A selector is a tag, a class or an id, or a tag with either. A rule with any other, or inside `@media`, may or may
    not apply. So it can show text but not hide it.
    """

    def __init__(self, source: str) -> None:
        self.rules: dict[str, dict[str, Declaration]] = {}
        opened: list[str] = []
        for piece in _BRACES.finditer(_COMMENT.sub("", source).lower()):
            if piece[2] == "{":
                opened.append(piece[1].rpartition(";")[2])
            elif opened:
                selectors = opened.pop()
                block = {each.name: each for each in sorted(declarations(piece[1], order=piece.start()))}
                for selector in selectors.split(",") if block else ():
                    self._add(selector.strip(), list(block.values()), is_nested=bool(opened))

    def declarations_for(self, tag: str, classes: str, identifier: str) -> list[Declaration]:
        marks = [f".{name}" for name in classes.lower().split()] + [f"#{identifier.lower()}"]
        selectors = ["*", tag, *marks, *(tag + mark for mark in marks)]
        return [each for selector in selectors if selector in self.rules for each in self.rules[selector].values()]

    def _add(self, selector: str, block: list[Declaration], *, is_nested: bool) -> None:
        if is_nested or not _SIMPLE_SELECTOR.fullmatch(selector):
            subject = _SIMPLE_SELECTOR.match(_COMBINATOR.split(_CONDITIONS.sub("", selector))[-1])
            selector, specificity = (subject and subject[0]) or "*", _DOUBTFUL
            block = [_in_doubt(each) for each in block if not conceals(each.name, each.value)]
        else:
            specificity = 100 * ("#" in selector) + 10 * ("." in selector) + selector[:1].isalpha()
        rule = self.rules.setdefault(selector, {})
        for each in block:
            ranked = each._replace(specificity=specificity)
            rule[each.name] = max(ranked, rule.get(each.name, ranked))


def _in_doubt(declaration: Declaration) -> Declaration:
    is_colour = declaration.name.startswith(("color", "background"))
    return declaration._replace(value=UNKNOWN) if is_colour else declaration
