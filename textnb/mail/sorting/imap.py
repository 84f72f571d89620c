"""An IMAP account, over TLS."""

import contextlib
import datetime
import logging
import re
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, IMAPClientReadOnlyError, LoginError

from textnb.errors import TextnbError
from textnb.files.mail.folders import INBOX, from_imap_utf7
from textnb.mail.sorting.mailbox import READ_BYTES, DisconnectedError, GoneError, RefusedError
from textnb.mail.sorting.roles import FolderPath, Role, roles_of

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 60
_FETCHED_AT_ONCE = 100
_SEARCHED_AT_ONCE = 50_000  # since imaplib refuses an answer of over a megabyte
_SEARCH_OVERLAP = 1000  # since messages are renumbered when another program expunges some
_COPIED = re.compile(rb"(\d+) \d+ (\d+)")
_SAFE_NAME = re.compile(rb"[ -~]+")


class ImapMailbox:
    """Mail on a server, for `Sorter`. It connects when first used, and verifies the server's certificate.

    Parameters
    ----------
    url : such as "imaps://ann@example.org@imap.example.org", with ":PORT" if that is not 993
    secret : a function that gives the password or the token; it is called for each connection
    oauth2 : whether the secret is an OAuth2 access token
    """

    def __init__(self, url: str, secret: Callable[[], str], *, oauth2: bool = False) -> None:
        self._user, self._host, self._port = _parsed(url)
        self.address = f"imaps://{self._user}@{self._host}:{self._port}"
        self._secret, self._oauth2 = secret, oauth2
        self._client: IMAPClient | None = None
        self._wire_names = {INBOX: INBOX}
        self._selected: tuple[str, bool] | None = None  # the folder, and whether it may be changed
        self._validity = self._count = 0  # of that folder

    def folders(self) -> dict[str, Role]:
        with self._asking("list the folders") as client:
            listed, foreign = client.list_folders(), _foreign_prefixes(client)
        flags: dict[FolderPath, list[str]] = {}
        wire_names: dict[FolderPath, str] = {}
        for own_flags, separator, given in listed:
            raw = given.encode() if isinstance(given, str) else given  # a name of digits comes as a string
            if not _SAFE_NAME.fullmatch(raw):
                log.warning("the folder %s is left alone, as IMAP allows no such name", raw.decode(errors="replace"))
            elif not (raw + (separator or b"")).startswith(foreign):
                path = tuple(from_imap_utf7(part.decode()) for part in (raw.split(separator) if separator else [raw]))
                flags[path], wire_names[path] = [flag.decode("latin-1").lower() for flag in own_flags], raw.decode()
        roles = {INBOX: Role.INBOX}
        for path, role in roles_of(flags).items():
            name = "/".join(path)
            if role is not Role.INBOX and name not in roles and not {r"\noselect", r"\nonexistent"} & {*flags[path]}:
                self._wire_names[name], roles[name] = wire_names[path], role
        return roles

    def keys(self, folder: str, *, flagged: bool = False, read_before: datetime.date | None = None) -> set[str]:
        criteria: list[object] = ["UNDELETED"]
        if flagged:
            criteria.append("FLAGGED")
        if read_before:
            criteria += ["SEEN", "BEFORE", read_before]
        uids = []
        with self._asking(f"read {folder}") as client:
            self._selected = None
            self._select(client, folder)
            for first in range(1, self._count + 1, _SEARCHED_AT_ONCE):
                last = first + _SEARCHED_AT_ONCE + _SEARCH_OVERLAP
                uids += client.search([f"{first}:{last if last < self._count else '*'}".encode(), *criteria])
        return {f"{self._validity}:{uid}" for uid in uids}

    def read(self, folder: str, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(keys), _FETCHED_AT_ONCE):
            with self._asking(f"read {folder}") as client:
                self._select(client, folder)
                wanted = self._uids(keys[start : start + _FETCHED_AT_ONCE])
                fetched = client.fetch(list(wanted), [f"BODY.PEEK[]<0.{READ_BYTES}>"])
            for uid, parts in fetched.items():
                if (content := parts.get(b"BODY[]<0>", parts.get(b"BODY[]"))) is not None:
                    yield wanted[uid], content[:READ_BYTES]

    def move(self, folder: str, key: str, target: str) -> str | None:
        with self._asking(f"move mail from {folder} to {target}") as client:
            self._select(client, folder, writable=True)
            uids = list(self._uids([key]))
            if not uids or not client.search(["UID", *uids, "UNDELETED"]):
                raise GoneError(f"a message has left {folder}")
            if client.has_capability("MOVE"):
                client.move(uids, self._wire_names[target])
            else:
                client.copy(uids, self._wire_names[target])
                self.remove(folder, key)
            # IMAPClient does not pass this answer on, but the imaplib connection under it keeps it.
            copied = _COPIED.fullmatch(client._imap.response("COPYUID")[1][-1] or b"")
        return f"{int(copied[1])}:{int(copied[2])}" if copied else None

    def remove(self, folder: str, key: str) -> None:
        with self._asking(f"finish a move from {folder}") as client:
            self._select(client, folder, writable=True)
            if uids := list(self._uids([key])):
                client.add_flags(uids, [rb"\Deleted"], silent=True)
                # A plain EXPUNGE would also destroy whatever the person has marked deleted and may want back.
                if client.has_capability("UIDPLUS"):
                    client.uid_expunge(uids)

    def wait(self, seconds: float) -> None:
        with self._asking("wait for mail") as client:
            self._select(client, INBOX)
            if not client.has_capability("IDLE"):
                time.sleep(seconds)
                return
            # A server tells of each message once, and may have done so in its answer to another command.
            if client._imap.response("EXISTS")[1] != [None]:
                return
            client.idle()
            if not _has_unread_line(client):
                client.idle_check(seconds)
            client.idle_done()

    def close(self) -> None:
        """End the connection. It does not send the command CLOSE, which would expunge deleted messages."""
        client, self._client, self._selected = self._client, None, None
        if client:
            with contextlib.suppress(OSError):
                client.shutdown()

    @contextlib.contextmanager
    def _asking(self, what: str) -> Iterator[IMAPClient]:
        try:
            self._client = self._client or self._connected()
            yield self._client
        except ssl.SSLCertVerificationError as error:
            raise TextnbError(
                f"the certificate of {self._host} is not trusted ({error.verify_message}); "
                "if the server is your own, set SSL_CERT_FILE to its authority's certificate"
            ) from None
        except IMAPClientReadOnlyError:
            self.close()
            raise RefusedError(f"cannot {what}: the folder is read-only") from None
        except (OSError, IMAPClientAbortError) as error:
            self.close()
            raise DisconnectedError(f"no connection to {self._host} ({error})") from None
        except IMAPClientError as error:
            raise RefusedError(f"cannot {what}: {error}") from None

    def _connected(self) -> IMAPClient:
        secret = self._secret()
        if not secret or re.search("[\0\r\n\ud800-\udfff]", secret):
            raise TextnbError("the password or token must be one line of text, and not empty")
        client = IMAPClient(self._host, self._port, ssl_context=ssl.create_default_context(), timeout=_TIMEOUT_SECONDS)
        client.folder_encode = False  # its decoder fails the whole list for one malformed name
        try:
            self._log_in(client, secret)
        except BaseException:
            client.shutdown()
            raise
        if client.has_capability("ID"):  # NetEase's servers open no folder for a client that has not named itself
            with contextlib.suppress(IMAPClientError):
                client.id_({"name": "textnb"})
        return client

    def _log_in(self, client: IMAPClient, secret: str) -> None:
        try:
            if self._oauth2 and client.has_capability("AUTH=XOAUTH2"):
                client.oauth2_login(self._user, secret)
            elif self._oauth2:
                client.oauthbearer_login(self._user, secret)
            elif client.has_capability("AUTH=PLAIN") or not (self._user + secret).isascii():
                client.plain_login(self._user, secret)
            else:
                client.login(self._user, secret)
        except LoginError as error:
            reason = str(error).replace(secret, "...")
            if isinstance(error.__context__, IMAPClientAbortError) or "[UNAVAILABLE]" in reason:
                raise IMAPClientAbortError(reason) from None
            raise TextnbError(
                f"{self._host} refused the login of {self._user} ({reason}); "
                "many providers take only an app password, or a token with --oauth2"
            ) from None

    def _select(self, client: IMAPClient, folder: str, *, writable: bool = False) -> None:
        if self._selected != (folder, writable):
            self._selected = None
            status = client.select_folder(self._wire_names[folder], readonly=not writable)
            self._selected, self._validity, self._count = (folder, writable), status[b"UIDVALIDITY"], status[b"EXISTS"]
            client._imap.response("EXISTS")  # which takes it, so that any other is news

    def _uids(self, keys: Sequence[str]) -> dict[int, str]:
        """A key from before the folder's UIDVALIDITY changed would name some other message."""
        return {int(key.partition(":")[2]): key for key in keys if key.startswith(f"{self._validity}:")}


def _has_unread_line(client: IMAPClient) -> bool:
    """What came with the server's last line is in a buffer by now, and `idle_check` watches only the socket."""
    client.socket().setblocking(False)
    try:
        client._imap._get_line()
    except ssl.SSLWantReadError:
        return False
    finally:
        client.socket().settimeout(_TIMEOUT_SECONDS)
    return True


def _parsed(url: str) -> tuple[str, str, int]:
    """No error repeats the address, which may have a password in it."""
    try:
        parts = urlsplit(url)
        port = parts.port or 993
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise TextnbError("the address is malformed; give imaps://user@host or imaps://user@host:port") from None
    if parts.scheme != "imaps":
        raise TextnbError("only IMAP over TLS is spoken; give imaps://user@host")
    if parts.password is not None:
        raise TextnbError("the address has a password in it, which others on this machine can see; take it out")
    user = unquote(parts.username or "")
    if not (user and user.isprintable() and parts.hostname) or parts.path.strip("/") or parts.query or parts.fragment:
        raise TextnbError("the address needs a user and a host, and no folder; give imaps://user@host")
    return user, parts.hostname, port


def _foreign_prefixes(client: IMAPClient) -> tuple[bytes, ...]:
    """How the names of shared folders and other people's begin. Private mail must not be filed there."""
    if not client.has_capability("NAMESPACE"):
        return ()
    _, others, shared = client.namespace()
    return tuple(prefix for prefix, _ in (*(others or ()), *(shared or ())) if prefix)
