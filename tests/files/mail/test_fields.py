import base64
import email
import email.policy
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mail.samples import MULTIPART, SEPARATOR, message, mutants
from textnb.files.mail import fields, limits
from textnb.files.mail.fields import FIELDS, read_message


def field(raw, name="body"):
    return read_message(raw).fields[name]


def html(source):
    return read_message(b"Content-Type: text/html\n\n" + source.encode()).fields


def test_a_charset_means_what_the_whatwg_table_says():
    assert field(b"Content-Type: text/plain; charset=gb2312\n\n\xe9\x5f\xb0\x6c\xc6\xb1") == "開發票"


@pytest.mark.parametrize("parameter", ["; charset=unknown-8bit", "; charset=utf-9", ""])
def test_utf8_without_a_usable_charset(parameter):
    assert field(f"Content-Type: text/plain{parameter}\n\n发票".encode()) == "发票"


@pytest.mark.parametrize("subject", [b"\xb7\xa2\xc6\xb1", b"=?gbk?B?t6LG?= =?gbk?B?sQ==?=", "发票".encode()])
def test_subjects_in_chinese(subject):
    assert field(b"Subject: %b\nContent-Type: text/plain; charset=gbk\n\nhello" % subject, "subject") == "发票"


@pytest.mark.parametrize("header", [b"Message-ID: <[k9@example.test]>", b"Content-Type: text/plain; title*"])
def test_a_malformed_header(header):
    mail = read_message(header + b"\nSubject: hi\n\nwin cash")
    assert (mail.fields["subject"], mail.fields["body"], mail.complete) == ("hi", "win cash", True)


@pytest.mark.parametrize("encoding", [b"base64 ", b"BASE64;", b"(a comment) base64"])
def test_base64_goes_on_after_padding(encoding):
    assert field(b"Content-Transfer-Encoding: %b\n\nd2luIA==\nY2FzaA==\n" % encoding) == "win cash"


def test_an_attachment_gives_only_its_type():
    letter = EmailMessage()
    letter["Subject"], letter["From"] = "Invoice", "billing@shop.test"
    letter.add_attachment(b"%PDF-1.4 secret" * 20, "application", "pdf", filename="invoice.pdf")
    assert {name: text for name, text in read_message(letter.as_bytes()).fields.items() if text} == {
        "subject": "Invoice",
        "from": "billing@shop.test",
        "header": "content-type",
        "attachment": "application/pdf pdf",
    }


def test_every_field_of_a_multipart_message():
    assert {name: text.split() for name, text in read_message(MULTIPART).fields.items()} == {
        "subject": ["发票", "inside"],
        "from": ["Renée", "<renee@shop.test>"],
        "to": ["me@example.test"],
        "received": ["from", "relay.test", "(relay.test", "[192.0.2.7])", "by", "mx.test"],
        "header": ["message-id", "shop.test", "content-type"],
        "body": ["café", "at", "http", "prize", "here"],
        "link": ["shop.test/menu", "shop.test/win"],
        "mime": ["text/plain", "iso-8859-1", "quoted-printable", "text/html", "utf-8"],
        "attachment": ["application/pdf", "pdf"],
    }


DELIVERIES = {
    "verdicts": lambda raw: b"X-Spam: Yes\nX-Bogosity: Spam\nX-Rspamd-Score: 9\nX-Textnb: spam;\n x\n" + raw,
    "mailbox state": lambda raw: b"Status: RO\nX-Keywords: Junk\nX-UID: 4\nContent-Length: 9\n" + raw,
    "tagged subject": lambda raw: raw.replace(b"Subject: ", b"Subject: ***SPAM*** "),
    "CRLF": lambda raw: raw.replace(b"\n", b"\r\n"),
    "CR": lambda raw: raw.replace(b"\n", b"\r"),
    "mbox": lambda raw: SEPARATOR + raw.replace(b"\nFrom noon", b"\n>From noon") + b"\n",
    "Exim": lambda raw: SEPARATOR + b"X-Envelope-From: <a@b.test>\nX-Envelope-To: me@example.test\n" + raw,
    "byte order mark": lambda raw: b"\xef\xbb\xbf" + raw,
}


@pytest.mark.parametrize("delivery", DELIVERIES)
@pytest.mark.parametrize("raw", [MULTIPART, message("Note:\n\nFrom noon we are closed")], ids=["multipart", "plain"])
def test_delivery_changes_neither_fields_nor_identity(raw, delivery):
    original, delivered = read_message(raw), read_message(DELIVERIES[delivery](raw))
    assert (delivered.fields, delivered.identity()) == (original.fields, original.identity())


def test_a_copied_message_id_is_not_the_same_message():
    assert read_message(message("lunch")).identity() != read_message(message("win cash")).identity()


def test_spamassassins_report_is_not_learnt():
    wrapped = (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nSpam detection software, running on the system x\n"
        b"--b\nContent-Type: message/rfc822; x-spam-type=original\nContent-Disposition: attachment\n\n%b--b--\n"
    )
    assert field(wrapped % message("win cash")) == "win cash"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("w<!-- x -->in<br>c&#97;sh", "win cash"),
        ("<title>a</title><style>b{}</style><script>c()</script>win", "win"),
        ("<td>win</td><td>cash</td>", "win cash"),
        ("<p hidden>a</p><i style='font-size:0'>b</i><u style='VISIBILITY: hidden'>c</u>win", "win"),
        ("<div style='font-size:0'><p style='font-size:12px'>win</p></div>", "win"),
    ],
)
def test_only_visible_text_is_read(source, words):
    assert html(source)["body"].split() == words.split()


words = st.lists(st.text("abcxyzéñ发票ж", min_size=1), min_size=1).map(" ".join)


@given(words, words, st.sampled_from(["utf-8", "gb18030", "utf-16"]), st.sampled_from(["base64", "quoted-printable"]))
def test_agrees_with_the_standard_library_on_well_formed_mail(subject, body, charset, encoding):
    letter = EmailMessage()
    letter["Subject"] = subject
    letter.set_content(body, charset=charset, cte="base64" if charset == "utf-16" else encoding)
    letter.add_attachment(b"\0", "image", "png")
    oracle = email.message_from_bytes(raw := letter.as_bytes(), policy=email.policy.default)
    assert field(raw, "subject").split() == oracle["subject"].split()
    assert field(raw).split() == oracle.get_body().get_content().split()


HIDDEN = b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(b"win a jackpot")
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n%b--b\n" + HIDDEN + b"--b--\n"
PADDINGS = {
    "parts": lambda: MIXED % (b"--b\n\nx\n" * (limits.PARTS + 1)),
    "lines": lambda: MIXED % (b"--b\n\n" + b"--\n" * limits.LINES),
    "text": lambda: MIXED % (b"--b\n\n" + b"filler " * (limits.FIELD_CHARACTERS // 5) + b"\n"),
    "depth": lambda: (
        b"".join(b"Content-Type: multipart/a; boundary=%d\n\n--%d\n" % (n, n) for n in range(2000)) + HIDDEN
    ),
    "headers": lambda: b"X-Filler: filler\n" * (limits.HEADER_BLOCK_BYTES // 16) + HIDDEN,
    "subject": lambda: message("jackpot", subject="=?utf-8?Q??= " * 500),
    "encoded words": lambda: b"To: =?utf-8?Q?a?=\n" * (limits.ENCODED_WORDS + 1) + HIDDEN,
    "one word": lambda: message("x" * 10_000_000 + " win a jackpot"),
}


@pytest.mark.parametrize("padding", PADDINGS)
def test_padding_is_marked_and_hides_nothing(padding):
    mail = read_message(PADDINGS[padding]())
    assert not mail.complete
    assert "jackpot" in mail.fields["body"]
    assert max(map(len, mail.fields.values())) <= limits.FIELD_CHARACTERS + 1


@pytest.mark.parametrize(
    "filler", ["<div>" * 4000, "<div>" * 100_000, "<p><b>" * 4000, f"<!--{'x' * 2_000_000}-->"], ids=len
)
def test_padded_html_is_still_read(filler):
    found = html(f"{filler}jack<b>pot</b> <a href='http://win.test/'></a>")
    assert (found["body"], found["link"]) == ("jackpot", "win.test/")


def test_a_large_attachment_is_no_padding():
    mail = read_message(MIXED % (b"--b\nContent-Type: image/png\n\n" + b"AAAA\n" * 2 * limits.LINES))
    assert (mail.fields["body"], mail.fields["attachment"], mail.complete) == ("win a jackpot", "image/png", True)


def test_a_padded_content_type_hides_nothing():
    assert "jackpot" in field((MIXED % b"").replace(b"mixed;", b"mixed;" + b" a=b;" * 5000))


def test_a_message_past_the_size_limit_is_marked(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 200)
    mail = read_message(message("win " * 100))
    assert mail.fields["body"].startswith("win") and not mail.complete


def test_a_message_that_breaks_a_parser_is_read_as_text(monkeypatch):
    monkeypatch.setattr(fields, "read_html", None)
    mail = read_message(b"Content-Type: text/html\n\nwin cash")
    assert "win cash" in mail.fields["body"] and not mail.complete


PIECES = [
    *(b"\n", b"\r", b"\n\n", b"\0", b"\xff", b'"', b";", b"*", b"*0*", b"=?", b"?=", b"--outer\n", b"--inner--\n"),
    *(b"=?utf-7?Q?+2AA-?=", b"=?\xe9?B?=?=", b"=?utf-16?B?2AA?=", b"=?a?q?\\ud800?=", b"\\u12", b"&#xD800;", b"<svg>"),
    *(b"; charset*=idna''%FF", b"; name*=utf-7''+2AA-", b"; boundary*=\0''a", b"; a*1=b; a*=c", b"<template>"),
    *(b"\nContent-Type: message/rfc822\n", b"\nContent-Type: message/delivery-status\n", b"<frameset>"),
    *(b"\nContent-Type: multipart/digest; boundary=inner\n", b"\nContent-Transfer-Encoding: base64\n"),
    *(b"<style>", b"{", b"}", b".a\\", b"#1{color:#fff}", b"(", b")", b"; charset=iso-2022-jp-2", b"\x1bN", b"\x1b.J"),
]


def test_fuzzed_messages_are_read_in_full():
    for raw in mutants([MULTIPART], PIECES, 1500):
        mail = read_message(raw)
        assert mail.complete and tuple(mail.fields) == FIELDS and len(mail.identity()) == 16, raw
        assert "".join(mail.fields.values()).encode(), raw  # no lone surrogate


def part(content_type, content, encoding="8bit"):
    return f"From: a@b.test\nContent-Type: {content_type}\nContent-Transfer-Encoding: {encoding}\n\n".encode() + content


FORWARDED = MIXED.split(b"%b")[0] + (
    b"--b\nContent-Type: message/rfc822\nContent-Disposition: attachment; filename=a.eml\n\n%b--b--\n"
    % message("a free cruise", subject="Winner", sender="desk@lotto.test")
)
EMLX = b"%d      \n%b<?xml version='1.0'?>\n<plist><dict/></plist>\n" % (len(message("lunch")), message("lunch"))
# Each has its body, and how the identity that 0.1.0 gave it begins.
MENDED = {
    "no headers": (b"Call me now", "Call me now", "8d83ce56"),
    "no headers, but a colon": (b"Urgent: call me\nnow", "Urgent: call me now", "8855508a"),
    "no headers, stamped": (b"X-Textnb: ham; probability=0.1\nCall me now", "Call me now", "8855508a"),
    "no blank line": (b"Subject: hi\nCall me\nTo: day", "Call me To: day", "ced860a8"),
    "a late blank line": (b"Subject: hi\nCall me\n\nnow", "Call me now", "bb4047a5"),
    "attached whole": (b"Subject: hi\nContent-Disposition: attachment\n\nCall me", "Call me", "cff99610"),
    "forwarded": (FORWARDED, "a free cruise", "cca8939d"),
    "emlx": (EMLX, "lunch", "b1378478"),
    "raw and encoded": (message("x", subject="免费 =?utf-8?Q?th=C3=A9?= 全场"), "x", "9064a94c"),
    "ISO-2022-KR": (part("text/plain; charset=ISO-2022-KR", "무료".encode("iso2022_kr")), "무료", "6dc84c29"),
    "ISO-2022-JP-2": (
        part("text/plain; charset=iso-2022-jp-2", "無料 무료".encode("iso2022_jp_2")),
        "無料 무료",
        "f5f5d26d",
    ),
    "HZ": (part("text/plain; charset=hz-gb-2312", "发票".encode("hz")), "发票", "869c2f30"),
    "UTF-7": (part("text/plain; charset=utf-7", "thé".encode("utf-7")), "thé", "9db478e2"),
    "flowed": (
        part('text/plain; format=flowed; DelSp="Yes"', b"> jack \n> pot  \n> won\n-- \nAl"),
        "> jackpot won -- Al",
        "9677d05f",
    ),
    "padded soft break": (part("text/plain", b"jack= \t\npot", "quoted-printable"), "jackpot", "8f502cdf"),
    "comments": (part("text/html (a page); charset=koi8-r (Russian)", b"<i>\xc4\xc1</i>"), "да", "aa3bbd91"),
    "hidden": (part("text/html", b"<font color=white>agenda</font>win"), "win", "1a39c689"),
    "shown": (part("text/html", b"<p style='display:none;display:block'>win"), "win", "95c9716b"),
}


@pytest.mark.parametrize("case", MENDED)
def test_the_text_is_found_and_so_is_the_identity_of_format_1(case):
    raw, body, former = MENDED[case]
    mail = read_message(raw)
    assert mail.fields["body"].split() == body.split()
    assert mail.former_identity().hex()[:8] == former


def test_raw_text_beside_an_encoded_word():
    assert field(MENDED["raw and encoded"][0], "subject") == "免费 thé 全场"


def test_a_forwarded_message_gives_its_subject_and_sender():
    assert (field(FORWARDED, "subject"), field(FORWARDED, "from")) == ("Winner", "desk@lotto.test")


def test_a_broken_line_among_headers_does_not_begin_the_body():
    mail = read_message(b"To: a@b.test,\nc@d.test\nSubject: hi\nX-Spam: Yes\n\nlunch")
    assert (mail.fields["subject"], mail.fields["body"], mail.former_identity()) == ("hi", "lunch", None)


def test_an_undeclared_charset_amid_much_markup():
    page = b"<p class=a></p>" * 200 + "本公司有发票可以优惠代开，欢迎来电咨询".encode("gbk") + b"<p class=a></p>" * 200
    assert "发票" in field(b"Content-Type: text/html\n\n" + page)


@pytest.mark.parametrize(
    "source",
    [
        "<style>/* a{} */ p, .Note { display: none }</style><div class='big Note'>a</div>win",
        "<style>#a{display:block} div{display:none} i{opacity:0.0}</style><div id=a>win</div><div>a</div><i>b</i>",
        "<style>.a{display:none!important}</style><p class=a style='display:block'>a</p>win",
        "<style>.a{display:none}</style><p class=a style='display:block'>win</p>",
        "<style>@media print{.a{display:none}} .b .a{display:none}</style><p class=a>win",
        "<style media=print>p{color:#fff}</style><p>win",
        "<style>.a{display:none} @media (max-width:9in){td > .a{display:block}}</style><p class=a>win</p>",
        "<div style='visibility:hidden'>a <p style='visibility:visible'>win</p><p>b</p></div>",
        "<div style='display:none'><p style='display:block'>a</p></div>win",
        "<div style='font-size:0'>a<p style='font-size:2em'>b</p><p style='font:9px serif'>win</p></div>",
        "<p hidden style='display:block'>win</p><p style='max-height:0;overflow:hidden'>a</p>",
        "<p style='mso-display:none; height:0; opacity:0.5'>win</p>",
        "<font color='#FEFEFE'>a <font color=red>win</font></font><p style='color:rgb(255, 255, 255)'>b</p>",
        "<table bgcolor=navy><tr><td><font color=white>win</font> <font color=Navy>a</font></table>",
        "<div style='background:#fff url(a.png)'><p style='color:#fff'>win</p></div><p style='color:transparent'>a",
        "<style>td.a b{background:red}</style><b style='color:white'>win</b>",
        "<font color=white>a <a href=x>win</a></font>",
    ],
)
def test_styles_decide_what_is_seen(source):
    assert html(source)["body"].split() == ["win"]


@pytest.mark.parametrize(
    "opening", ["<div>", "<ul><li>", "<svg><td>", "<span><div></span></div>", "<div><!--</div>-->"]
)
def test_deep_html_is_not_given_to_the_parser(opening, monkeypatch):
    monkeypatch.setattr("textnb.files.mail.html.LexborHTMLParser", None)
    mail = read_message(part("text/html", opening.encode() * 9000 + b"jack<b>pot"))
    assert (mail.fields["body"], mail.complete) == ("jackpot", True)


def test_long_shallow_html_is_parsed():
    assert html("<div><p><br></div>" * 9000 + "<p hidden>a</p>win")["body"] == "win"
