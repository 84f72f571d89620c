"""The text of a Word, PowerPoint or OpenDocument file, each of which is a zip of XML parts.

python-docx and python-pptx leave out text boxes, footnotes or diagrams, so the parts are read with lxml.
"""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from textnb.files.documents import limits
from textnb.files.documents.extract import DAMAGED, ENCRYPTED, Extract, Unreadable


def _tags(names: str) -> list[str]:
    """In any namespace, as the strict form of each format has its own."""
    return [f"{{*}}{name}" for name in names.split()]


_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, collect_ids=False)
_EMBEDDED_LEFT_OUT = "embedded files left out"

# Word and PowerPoint. Layouts and masters are not followed, since they hold prompts such as "Click to add title".
_PARTS_WITH_TEXT = {"header", "footer", "footnotes", "endnotes", "comments", "notesSlide", "diagramData", "chart"}
_EMBEDDED = {"oleObject", "package", "aFChunk"}
# A text box's second copy, tracked changes, pronunciation guides, tab stops, and slide numbers and dates.
_NOT_SHOWN = _tags("Fallback del moveFrom rt tabs tabLst fld")
_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "txbxContent": "\n", "noBreakHyphen": "-"}
_TEXT_AND_MARKS = _tags(" ".join(["t", "text", *_MARKS]))

_OPEN_DOCUMENT_NOT_SHOWN = [
    *_tags("tracked-changes note-citation ruby-text creator creator-initials date binary-data page-number"),
    "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}*",  # descriptions of pictures
]
_OPEN_DOCUMENT_MARKS = {"p": "\n", "h": "\n", "line-break": "\n", "tab": "\t", "s": " "}


class _Link(NamedTuple):
    kind: str
    part: str


class _Package:
    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file)
        self._parts = {part.filename.lower().replace("\\", "/"): part for part in self._archive.infolist()}
        self._unpacked_bytes = 0
        self.has_embedded_files = False

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def xml(self, name: str) -> etree._Element:
        part = self._parts[name.lower()]
        self._unpacked_bytes += part.file_size
        if self._unpacked_bytes > limits.UNPACKED_BYTES:
            raise Unreadable(f"over the limit of {limits.UNPACKED_BYTES >> 20} MB unpacked")
        with self._archive.open(part) as content:
            return etree.fromstring(content.read(part.file_size), _PARSER)

    def links(self, name: str) -> dict[str, _Link]:
        """The parts that this one refers to, by their ids. The package itself has the name ""."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")) not in self:
            return {}
        return {
            link.get("Id"): _Link(
                link.get("Type").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, unquote(link.get("Target")))).lstrip("/"),
            )
            for link in self.xml(listing)
            if link.get("TargetMode") != "External"
        }


def read(file: IO[bytes]) -> Extract:
    package = _Package(file)
    if "META-INF/manifest.xml" in package:
        texts = list(_open_document_texts(package))
    else:
        (main,) = (link.part for link in package.links("").values() if link.kind == "officeDocument")
        texts = list(_texts_from(package, _Link("officeDocument", main), set()))
    return Extract("\n".join(texts), _EMBEDDED_LEFT_OUT if package.has_embedded_files else "")


def _texts_from(package: _Package, start: _Link, seen: set[str]) -> Iterator[str]:
    """Of a part, and then of those that belong to it."""
    if start.part in seen:
        return
    seen.add(start.part)
    root, links = package.xml(start.part), package.links(start.part)
    if _local_name(root) == "workbook":
        raise Unreadable(DAMAGED)
    yield _shown_text(root)
    if start.kind != "chart":  # whose workbook holds only its numbers
        package.has_embedded_files |= any(link.kind in _EMBEDDED for link in links.values())
    listed = root.iterfind("{*}sldIdLst/{*}sldId")
    slides = [links[value] for slide in listed for key, value in slide.items() if key.endswith("}id")]
    for link in slides + [link for link in links.values() if link.kind in _PARTS_WITH_TEXT and link.part in package]:
        yield from _texts_from(package, link, seen)


def _shown_text(root: etree._Element) -> str:
    etree.strip_elements(root, *_NOT_SHOWN)
    for hiding in list(root.iter("{*}vanish")):
        run = hiding.getparent().getparent()
        is_on = not {"0", "false", "off"}.intersection(hiding.values())
        if is_on and run is not None and _local_name(run) == "r":
            run.clear()
    for box in root.iter("{*}txbxContent"):  # it stands inside a paragraph, which goes on after it
        etree.SubElement(box, "br")
    return "".join([_MARKS.get(_local_name(element)) or element.text or "" for element in root.iter(_TEXT_AND_MARKS)])


def _open_document_texts(package: _Package) -> Iterator[str]:
    if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise Unreadable(ENCRYPTED)
    body = package.xml("content.xml").find("{*}body")
    package.has_embedded_files = body.find(".//{*}object-ole") is not None
    yield _open_document_text(body)
    if "styles.xml" in package and body.find("{*}text") is not None:
        yield from map(_open_document_text, package.xml("styles.xml").iterfind("{*}master-styles"))  # headers, footers


def _open_document_text(root: etree._Element) -> str:
    etree.strip_elements(root, *_OPEN_DOCUMENT_NOT_SHOWN, with_tail=False)
    for paragraph in root.iter(_tags("p h")):  # a note or a text box stands inside another
        paragraph.text = "\n" + (paragraph.text or "")
    for element in root.iter(_tags(" ".join(_OPEN_DOCUMENT_MARKS))):
        element.tail = _OPEN_DOCUMENT_MARKS[_local_name(element)] + (element.tail or "")
    return str(etree.tostring(root, method="text", encoding="unicode", with_tail=False))


def _local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]
