"""What mail programs note on the messages that they keep: that one is deleted, and Gmail's labels.

A sender can write these headers too, so they count only after the separator line of the program that writes them.
"""

import csv
import re
from typing import NamedTuple

from textnb.files.mail.headers import BLANK_LINE, header_text
from textnb.files.mail.mends import Mends

GMAIL_HEADER = "X-Gmail-Labels"

_HEADER_BYTES = 1 << 16
_EMLX_LENGTH = re.compile(rb"(\d{1,10}) {0,20}\n")
_EMLX_PROPERTIES = re.compile(rb"\s{0,9}<(?:\?xml|plist)")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*+<integer>(\d{1,20})<")
_EMLX_DELETED = 2
_MAILDIR_DELETED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*\Z")
_THUNDERBIRD = re.compile(rb"(?:\xef\xbb\xbf)?From (?:- |-?\r?\n)")
_THUNDERBIRD_DELETED = (
    (re.compile(rb"\nX-Mozilla-Status: *([0-9a-fA-F]{4})"), 0x8),
    (re.compile(rb"\nX-Mozilla-Status2: *([0-9a-fA-F]{8})"), 0x200000),
)
_TAKEOUT = re.compile(rb"(?:\xef\xbb\xbf)?From \d+@xxx ")
_GMAIL_LABELS = re.compile(rb"\nX-Gmail-Labels:(.*+(?:\n[ \t].*+)*+)")
# An export names Gmail's own labels in the language of the account.
_SPAM = {"spam", "垃圾邮件", "垃圾郵件", "迷惑メール", "스팸함", "спам", "pourriel", "correu brossa", "skräppost"}
_SPAM |= {"søppelpost", "nettsøppel", "ruslpóstur", "roskaposti", "rämpspost", "mēstules", "šlamštas", "sbam"}
_SPAM |= {"neželjena pošta", "vsiljena pošta", "непожељне", "ανεπιθύμητα", "ספאם", "الرسائل غير المرغوب فيها"}
_SPAM |= {"هرزنامه", "اسپام", "स्पैम", "स्पॅम", "স্প্যাম", "ஸ்பேம்", "จดหมายขยะ", "สแปม", "thư rác", "스팸"}
_TRASH = {"trash", "bin", "papierkorb", "corbeille", "papelera", "已删除邮件", "垃圾桶", "ゴミ箱", "корзина"}
_TRASH |= {"cestino", "lixeira", "lixo", "prullenbak", "kosz", "koš", "papperskorgen", "papirkurv", "roskakori"}
_TRASH |= {"çöp kutusu", "кошик", "אשפה", "المهملات", "ถังขยะ", "thùng rác", "휴지통"}
_PLACES = {"inbox", "sent", "drafts", "archived", "chat", "收件箱", "已发邮件", "已归档"}
_STATES = {"opened", "unread", "important", "starred", "已打开", "未读", "重要", "已加星标"}


class Emlx(NamedTuple):
    message: bytes
    properties: bytes


def emlx_parts(raw: bytes) -> Emlx | None:
    """Apple Mail's file is the length of a message, the message, and a property list."""
    if not (length := _EMLX_LENGTH.match(raw)):
        return None
    end = length.end() + int(length[1])
    if not _EMLX_PROPERTIES.match(raw, end):
        end = raw.rfind(b"<?xml")  # the length is wrong once the line endings have been changed
        if end < 0 or b"<plist" not in raw[end:]:
            return None
    return Emlx(raw[length.end() : end], raw[end:])


def is_deleted_name(name: str) -> bool:
    """Of a file in a Maildir."""
    return bool(_MAILDIR_DELETED.search(name))


def is_deleted(raw: bytes) -> bool:
    """Such a message stays in its old folder, after it is moved or deleted, until the folder is compacted."""
    if _THUNDERBIRD.match(raw):
        headers = _headers(raw)
        return any((found := flags.search(headers)) and int(found[1], 16) & bit for flags, bit in _THUNDERBIRD_DELETED)
    if (apple := emlx_parts(raw)) and (found := _EMLX_FLAGS.search(apple.properties)):
        return bool(int(found[1]) & _EMLX_DELETED)
    labels = gmail_labels(raw)
    return bool(labels and any(label.lower() in _TRASH for label in labels) and not is_gmail_spam(labels))


def gmail_labels(raw: bytes) -> list[str] | None:
    """None for a message that is not from Google Takeout."""
    if not _TAKEOUT.match(raw):
        return None
    found = _GMAIL_LABELS.search(_headers(raw))
    line = " ".join(header_text(found[1].decode("latin-1"), None, Mends()).split()) if found else ""
    return [label.strip() for label in next(csv.reader([line], skipinitialspace=True)) if label.strip()]


def is_gmail_spam(labels: list[str]) -> bool:
    return any(label.lower() in _SPAM for label in labels)


def gmail_filing(labels: list[str]) -> list[str]:
    """Spam, or else the person's own labels, or else a place such as Inbox. Never a state such as Unread."""
    kept = [name for name in labels if name.lower() not in _STATES and not name.startswith(("Category ", "IMAP_"))]
    spam = [name for name in kept if name.lower() in _SPAM]
    return spam or sorted(name for name in kept if name.lower() not in _PLACES) or sorted(kept)[:1]


def _headers(raw: bytes) -> bytes:
    return BLANK_LINE.split(raw[:_HEADER_BYTES], maxsplit=1)[0]
