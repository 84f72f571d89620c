"""The text of a PDF, by PDFium."""

import contextlib
import ctypes
import re
import unicodedata
from collections.abc import Iterator
from typing import IO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from textnb.files.documents import limits
from textnb.files.documents.extract import ENCRYPTED, Extract, Unreadable

_SAMPLED_CHARACTERS = 16  # of a page
_HYPHEN_AT_LINE_END = "\ufffe"  # as PDFium marks it
# Fonts share a glyph between a Chinese character and its radical, and a PDF often names the wrong one.
_RADICALS_AND_LIGATURES = re.compile("[\u2e80-\u2fdf\uf900-\ufb06]")
_SIMPLIFIED_RADICALS = str.maketrans(  # which NFKC leaves as they are
    "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰", "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙"
)
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"  # Chinese and Japanese, whose lines break inside words
_LINE_WRAP = re.compile(f"\r\n(?<={_UNSPACED}\r\n)(?={_UNSPACED})")
_TEXT_KEYS = {raw.FPDF_ANNOT_WIDGET: b"V", raw.FPDF_ANNOT_FREETEXT: b"Contents", raw.FPDF_ANNOT_TEXT: b"Contents"}


def read(file: IO[bytes]) -> Extract:
    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from error
        raise
    with contextlib.closing(document):
        if len(document) > limits.PAGES:
            raise Unreadable(f"over the limit of {limits.PAGES:,} pages")
        pages = [_read_page(document, number) for number in range(len(document))]
        attached = "attachments left out" if document.count_attachments() else ""
    text = "\n".join(page.text for page in pages).replace(_HYPHEN_AT_LINE_END, "")
    text = _RADICALS_AND_LIGATURES.sub(_ordinary, text)
    return Extract(_LINE_WRAP.sub("", text), next((page.problem for page in pages if page.problem), attached))


def _ordinary(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0].translate(_SIMPLIFIED_RADICALS))


def _read_page(document: pdfium.PdfDocument, number: int) -> Extract:
    try:
        page = document[number]
    except pdfium.PdfiumError:
        return Extract("", "damaged pages")
    with contextlib.closing(page):
        characters = page.get_textpage()
        text = "\n".join([characters.get_text_range(errors="replace"), *_typed_in(page)])
        if not text.strip():
            return Extract("", "scanned pages, or pages of pictures" if raw.FPDFPage_CountObjects(page) else "")
        return Extract(text, "fonts that do not name their characters" if _is_unmapped(characters) else "")


def _typed_in(page: pdfium.PdfPage) -> Iterator[str]:
    """Form fields, text boxes and notes, which are kept apart from the page's own text."""
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        key = _TEXT_KEYS.get(raw.FPDFAnnot_GetSubtype(annotation))
        if key and raw.FPDFAnnot_GetValueType(annotation, key) == raw.FPDF_OBJECT_STRING:
            size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
            value = (ctypes.c_ushort * (size // 2))()
            raw.FPDFAnnot_GetStringValue(annotation, key, value, size)
            yield bytes(value).decode("utf-16-le", "replace").rstrip("\0")
        raw.FPDFPage_CloseAnnot(annotation)


def _is_unmapped(characters: pdfium.PdfTextPage) -> bool:
    """Then the text is the font's own codes, which may or may not be the letters that are shown."""
    count = characters.count_chars()
    sample = range(0, count, count // _SAMPLED_CHARACTERS + 1)
    return 2 * sum(raw.FPDFText_HasUnicodeMapError(characters, place) == 1 for place in sample) > len(sample)
