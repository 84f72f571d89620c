"""What is read of each kind of document."""

import io
import struct
import zipfile

import docx
import msgforge
import odfdo
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.pdfencrypt import StandardEncryption

from textnb.files.documents import limits, parsing
from textnb.files.documents.extract import DAMAGED, ENCRYPTED

KINDS = ["pdf", "docx", "pptx", "odt", "msg"]
CHINESE = "请在周五之前支付这张发票"


@pytest.fixture
def parse(monkeypatch):
    monkeypatch.setattr(parsing, "limit_memory", lambda most: None)  # which would bind the tests' own process

    def parse_saved(document):
        if not isinstance(document, bytes):
            document.save(file := io.BytesIO())
            document = file.getvalue()
        return parsing.parse(document)

    return parse_saved


def renamed(message, old, new):
    """The names of a compound file's streams stand in it as UTF-16, with their length."""
    start = message.index(old.encode("utf-16-le"))
    entry = struct.pack("<64sH", new.encode("utf-16-le"), 2 * len(new) + 2)
    return message[:start] + entry + message[start + len(entry) :]


def picture(canvas):
    canvas.rect(10, 10, 200, 200, fill=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["Pay <this> invoice & smile", CHINESE])
def test_the_text_is_as_written(parse, write, kind, text):
    assert parse(write[kind](text)) == (text, "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_short_is_damaged(parse, write, kind):
    whole = write[kind]("Pay this invoice")
    assert parse(whole[: len(whole) // 2]) == ("", DAMAGED)


def test_pdf_lines_are_joined_inside_words(parse, write):
    pdf = write["pdf"]("请支付发\n票，谢谢", "an unusually long agree-\nment about\nrent")
    assert parse(pdf).text == "请支付发票，谢谢\nan unusually long agreement about\nrent"


def test_radicals_and_ligatures_in_a_pdf_become_ordinary_characters(parse, write):
    def named_as_radicals(canvas):
        shown = "\ufeff\u2f08\u2ea0 \u2ed3\u2f24 \ufb01ne".encode("utf-16-be").hex()
        canvas.addLiteral(f"/Span <</ActualText <{shown}>>> BDC")
        canvas.drawString(50, 50, "glyphs")
        canvas.addLiteral("EMC")

    assert parse(write["pdf"](named_as_radicals)).text == "人民 长大 fine"


def test_pdf_forms_and_notes_are_read(parse, write):
    def form(canvas):
        canvas.acroForm.textfield(name="reason", value="burst pipe")
        canvas.acroForm.checkbox(name="urgent")
        canvas.textAnnotation("call the plumber")

    assert parse(write["pdf"]("Claim", form)) == ("Claim\nburst pipe\ncall the plumber", "")


def test_scanned_pages_are_stated_and_blank_ones_are_not(parse, write):
    assert parse(write["pdf"](picture)) == ("", "scanned pages, or pages of pictures")
    assert parse(write["pdf"]("cover", picture)) == ("cover", "scanned pages, or pages of pictures")
    assert parse(write["pdf"]("cover", "")) == ("cover", "")


def test_only_a_password_for_opening_locks_a_pdf(parse, write):
    assert parse(write["pdf"]("wages", encrypt="secret")) == ("", ENCRYPTED)
    assert parse(write["pdf"]("wages", encrypt=StandardEncryption("", "owner", canPrint=0))) == ("wages", "")


def test_word_tables_headers_and_comments(parse):
    document = docx.Document()
    paragraph = document.add_paragraph("in")
    paragraph.add_run("voice").bold = True
    paragraph.add_run("hidden").font.hidden = True
    paragraph.add_run("\tdue").font.hidden = False
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["bolts", "nuts"], strict=True):
        cell.text = text
    document.sections[0].header.paragraphs[0].text = "top"
    document.sections[0].footer.paragraphs[0].text = "bottom"
    document.add_comment(paragraph.runs[0], "query")
    assert parse(document) == ("invoice\tdue\nbolts\nnuts\ntop\nbottom\nquery", "")


def test_a_word_text_box_is_read_once_and_changes_as_accepted(parse):
    box = "<w:txbxContent><w:p><w:r><w:t>boxed</w:t></w:r></w:p></w:txbxContent>"
    paragraph = f"""<w:p {nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">
        <w:r><w:t>before</w:t></w:r>
        <w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>
        <w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new</w:t></w:r></w:ins>
        <w:r><w:instrText>PAGE</w:instrText></w:r></w:p>"""
    document = docx.Document()
    document.element.body.insert(0, parse_xml(paragraph))
    assert parse(document).text == "before\nboxed\nnew"


def test_slides_in_their_shown_order_with_tables_charts_and_notes(parse):
    deck = pptx.Presentation()
    second, first = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    order = deck.element.sldIdLst
    order.append(order[0])
    first.shapes.title.text = "opening"
    first.notes_slide.notes_text_frame.text = "smile"
    second.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "grouped"
    second.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "cell"
    numbers = CategoryChartData()
    numbers.categories = ["a"]
    numbers.add_series("b", [1])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, numbers).chart.chart_title.text_frame.text = "sales"
    assert parse(deck) == ("opening\nsmile\ngrouped\ncell\nsales", "")


def test_open_document_tables_notes_and_frames(parse):
    document = odfdo.Document("text")
    document.body.clear()
    paragraph = odfdo.Paragraph("rent\tdue")
    paragraph.insert_note(after="due", note_id="1", citation="1", body="monthly")
    table = odfdo.Table("parts")
    table.set_values([["bolts", "nuts"]])
    framed = odfdo.Paragraph("see")
    framed.append(odfdo.Frame.text_frame("boxed"))
    document.body.extend([odfdo.Header(1, "Lease"), paragraph, table, framed])
    assert parse(document) == ("Lease\nrent\tdue\nmonthly\nbolts\nnuts\nsee\nboxed", "")


def test_locked_and_old_office_files_are_named(parse, write):
    container = write["msg"]("any compound file")
    assert parse(renamed(container, "__substg1.0_1000001F", "EncryptedPackage")) == ("", ENCRYPTED)
    assert "save it as .docx" in parse(renamed(container, "__substg1.0_1000001F", "WordDocument")).problem
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest><file-entry><encryption-data/></file-entry></manifest>")
    assert parse(file.getvalue()) == ("", ENCRYPTED)


def test_outlook_headers_and_attachments(parse):
    message = msgforge.Message(subject="发票", text_body="see attached", sender=("a@example.com", "Ann"))
    message.attach_bytes("a.txt", b"unread")
    assert parse(message.as_bytes()) == ("发票\nAnn\nsee attached", "attachments left out")


def test_an_outlook_body_may_be_only_html_or_only_rtf(parse):
    message = msgforge.Message(html_body=f"<p>{CHINESE}</p>").as_bytes()
    html_only = renamed(message, "__substg1.0_1000001F", "unused")
    assert parse(html_only).text == CHINESE
    assert parse(renamed(html_only, "__substg1.0_10130102", "unused too")).text == CHINESE


def test_an_outlook_message_in_a_code_page(parse):
    narrow = CHINESE.encode("gbk")
    message = msgforge.Message(text_body="x" * (len(narrow) // 2)).as_bytes()
    message = message.replace(b"x\0" * (len(narrow) // 2), narrow)
    assert parse(renamed(message, "__substg1.0_1000001F", "__substg1.0_1000001E")).text == CHINESE


@pytest.mark.parametrize(
    ("limit", "value", "kind", "named"),
    [("PAGES", 0, "pdf", "pages"), ("CHARACTERS", 3, "odt", "characters"), ("UNPACKED_BYTES", 999, "docx", "unpacked")],
)
def test_limits(parse, write, monkeypatch, limit, value, kind, named):
    monkeypatch.setattr(limits, limit, value)
    text, problem = parse(write[kind]("invoice"))
    assert not text
    assert problem.startswith("over the limit") and problem.endswith(named)
