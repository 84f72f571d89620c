"""What a folder is for, going by its special-use flags and its name."""

from collections.abc import Collection, Mapping
from enum import Enum

from textnb.labels import plain_name

FolderPath = tuple[str, ...]  # a folder's name, after those of the folders that it is in


class Role(Enum):
    INBOX = "inbox"
    JUNK = "junk"
    FILING = "filing"
    LEFT_ALONE = "left alone"


def _names(*lines: str) -> set[str]:
    return {plain_name(name) for line in lines for name in line.split(",")}


_LEFT_ALONE_FLAGS = _names(r"\All, \Archive, \Drafts, \Flagged, \Important, \Sent, \Trash, \Snoozed, \Scheduled")
_LEFT_ALONE_NAMES = _names(
    "Sent, Sent Items, Sent Mail, Sent Messages, sent-mail, Outbox, Unsent Messages, Draft, Drafts, Templates",
    "Trash, Bin, Deleted, Deleted Items, Deleted Messages, Archive, Archives, All Mail, Starred, Flagged, Important",
    "Snoozed, Scheduled, Notes, Calendar, Contacts, Tasks, Journal, Sync Issues, Conversation History, Chats",
    "已发送, 已发送邮件, 已发邮件, 发件箱, 草稿, 草稿箱, 草稿夹, 已删除, 已删除邮件, 垃圾桶, 废纸篓, 回收站",
    "归档, 存档, 所有邮件, 病毒文件夹, 寄件備份, 寄件匣, 已傳送, 草稿匣, 刪除的郵件, 已刪除, 封存, 所有郵件",
    "送信済み, 送信済みアイテム, 下書き, ゴミ箱, ごみ箱, 削除済みアイテム, アーカイブ",
    "Gesendet, Gesendete Elemente, Gesendete Objekte, Postausgang, Entwürfe, Papierkorb, Gelöscht, Gelöschte Elemente",
    "Archiv, Envoyés, Éléments envoyés, Messages envoyés, Brouillons, Corbeille, Éléments supprimés",
    "Enviados, Elementos enviados, Borradores, Papelera, Elementos eliminados, Archivo, Rascunhos, Lixeira",
    "Posta inviata, Bozze, Cestino, Verzonden, Concepten, Prullenbak, Отправленные, Черновики, Корзина, Удаленные",
)
_JUNK_NAMES = _names(
    "Junk, Junk Mail, Junk Email, Junk E-mail, Junk-E-Mail, Spam, Bulk, Bulk Mail, Spamverdacht",
    "垃圾邮件, 垃圾箱, 垃圾郵件, 垃圾信件, 迷惑メール, Courrier indésirable, Indésirables, Correo no deseado, Спам",
)
_PREFIXES = _names("INBOX, [Gmail], [Google Mail]")


def roles_of(flags: Mapping[FolderPath, Collection[str]]) -> dict[FolderPath, Role]:
    """The role of each folder, given its flags. What lies inside a folder that is left alone is left alone too."""
    plain = {path: set(map(plain_name, own)) for path, own in flags.items()}

    def role(path: FolderPath) -> Role:
        names = [plain_name(name) for name in path]
        if names == ["inbox"]:
            return Role.INBOX
        if r"\junk" in plain[path]:
            return Role.JUNK
        inherited = {flag for depth in range(len(path)) for flag in plain.get(path[: depth + 1], ())}
        if inherited & _LEFT_ALONE_FLAGS or _LEFT_ALONE_NAMES.intersection(names):
            return Role.LEFT_ALONE
        if names[-1] in _JUNK_NAMES and _PREFIXES.issuperset(names[:-1]):
            return Role.JUNK
        # Such as Junk/Unsure or Research/Spam, which may hold either kind of mail.
        return Role.LEFT_ALONE if r"\junk" in inherited or _JUNK_NAMES.intersection(names) else Role.FILING

    return {path: role(path) for path in sorted(flags, key=lambda path: (r"\junk" not in plain[path], path))}
