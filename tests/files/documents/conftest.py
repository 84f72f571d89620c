"""Each writer gives the bytes of a file that holds one text."""

import io

import docx
import msgforge
import odfdo
import pptx
import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def write_pdf(*pages, **options):
    """A page is a text, or a function that draws on it."""
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(io.BytesIO(), **options)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for number, line in enumerate(page.splitlines()):
                canvas.setFont("Helvetica" if line.isascii() else "STSong-Light", 11)
                canvas.drawString(50, 800 - 14 * number, line)
        canvas.showPage()
    return canvas.getpdfdata()


def write_docx(text):
    document = docx.Document()
    document.add_paragraph(text)
    return saved(document)


def write_pptx(text):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = text
    return saved(deck)


def write_odt(text):
    document = odfdo.Document("text")
    document.body.clear()
    document.body.append(odfdo.Paragraph(text))
    return saved(document)


def write_msg(text):
    return msgforge.Message(text_body=text).as_bytes()


@pytest.fixture(scope="session")
def write():
    return {"pdf": write_pdf, "docx": write_docx, "pptx": write_pptx, "odt": write_odt, "msg": write_msg}
