import contextlib
import io
import socket
import zlib

import pytest

from tests.mail.samples import MULTIPART, NEW_HAM, NEW_SPAM, mutants, read
from textnb.errors import TextnbError
from textnb.mail import server
from textnb.mail.protocol import Refusal, read_request
from textnb.mail.service import Service
from textnb.mail.spam_filter import SpamFilter
from textnb.mail.store import user_folder

LEARN_SPAM = b"Message-class: spam\r\nSet: local\r\n"


def request(verb, body=NEW_SPAM, headers=b"", version=b"1.5"):
    return b"%b SPAMC/%b\r\n%bContent-length: %d\r\n\r\n%b" % (verb, version, headers, len(body), body)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def rest_of(client):
    with client.makefile("rb") as replies:
        return replies.read()


def ask(port, content):
    with connect(port) as client:
        client.sendall(content)
        client.shutdown(socket.SHUT_WR)
        return rest_of(client)


def test_older_versions_get_the_one_header_that_they_expect(serve):
    port = serve()
    for verb, version, names in [
        (b"REPORT", b"1.2", [b"Spam"]),
        (b"PROCESS", b"1.2", [b"Content-length"]),
        (b"REPORT", b"1.3", [b"Content-length", b"Spam"]),
    ]:
        status, *headers = ask(port, request(verb, version=version)).partition(b"\r\n\r\n")[0].split(b"\r\n")
        assert (status, [header.partition(b":")[0] for header in headers]) == (b"SPAMD/1.1 0 EX_OK", names)
    assert b"Spam: True" in ask(port, b"CHECK SPAMC/1.0\r\n" + NEW_SPAM)
    assert ask(port, b"SKIP SPAMC/1.5\r\n\r\n") == b""


def test_a_compressed_message(serve):
    port = serve()
    assert ask(port, request(b"PROCESS", zlib.compress(NEW_SPAM), b"Compress: zlib\r\n")).endswith(NEW_SPAM)


def test_a_bad_request_gets_one_line_and_the_server_goes_on(serve):
    port, compressed = serve(max_bytes=10_000, allow_tell=True), b"Compress: zlib\r\n"
    for content in [
        b"GET / HTTP/1.1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 300,
        b"CHECK SPAMC/1.5\r\nA: " + b"b" * 5000 + b"\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nContent-length: 99999999999999999999\r\n\r\n",
        b"CHECK SPAMC/1.5\r\n\r\n" + bytes(10_001),
        request(b"CHECK")[:-1],
        request(b"CHECK", zlib.compress(bytes(5_000_000)), compressed),
        request(b"CHECK", zlib.compress(NEW_SPAM)[:-5], compressed),
        request(b"CHECK", NEW_SPAM, compressed),
        request(b"CHECK", NEW_SPAM, b"Compress: rar\r\n"),
        request(b"TELL", NEW_SPAM, LEARN_SPAM + b"Remove: local\r\n"),
        request(b"TELL", NEW_SPAM, b"Set: local\r\n"),
    ]:
        reply = ask(port, content)
        assert reply.startswith(b"SPAMD/1.0 76 ") and reply.count(b"\n") == 1, content[:80]
    assert b"Spam: True" in ask(port, request(b"CHECK"))


def test_a_slow_client_holds_up_no_other(serve):
    port, content = serve(), request(b"CHECK")
    with contextlib.ExitStack() as opened:
        slow = [opened.enter_context(connect(port)) for _ in range(20)]
        for client in slow:
            client.sendall(content[:-9])
        assert b"Spam: True" in ask(port, content)
        slow[0].sendall(content[-9:])
        assert b"Spam: True" in rest_of(slow[0])


def test_a_stalled_client_is_timed_out(serve):
    with connect(serve(timeout=0.1)) as client:
        client.sendall(b"CHECK")
        assert rest_of(client).startswith(b"SPAMD/1.0 79 ")


def test_too_many_clients_are_told_to_come_back(serve, monkeypatch):
    monkeypatch.setattr(server, "MAX_CLIENTS", 2)
    port = serve()
    with connect(port), connect(port), connect(port) as third:
        assert rest_of(third).startswith(b"SPAMD/1.0 75 ")


def test_stopping_answers_the_request_in_hand(store):
    class Stopping(Service):
        def answer(self, request):
            running.stop()
            return super().answer(request)

    running = server.Server(Stopping(store))
    with server.on_port("127.0.0.1", 0) as listener, connect(listener.getsockname()[1]) as client:
        client.sendall(request(b"CHECK"))
        client.shutdown(socket.SHUT_WR)
        running.serve(listener)
        assert b"Spam: True" in client.recv(1000, socket.MSG_DONTWAIT)


def test_it_sees_what_others_learn(serve, store):
    port = serve()
    before = ask(port, request(b"CHECK", NEW_HAM))
    SpamFilter(store).learn(read([NEW_HAM]), spam=True)
    assert ask(port, request(b"CHECK", NEW_HAM)) != before
    SpamFilter(store).forget(read([NEW_HAM]))
    assert ask(port, request(b"CHECK", NEW_HAM)) == before


def test_a_user_is_never_a_path(serve, store, tmp_path):
    port, users = serve(per_user=True, allow_tell=True), ["../escaped", str(tmp_path / "absolute"), "a\0b"]
    for user in users:
        assert b"DidSet: local" in ask(port, request(b"TELL", headers=LEARN_SPAM + f"User: {user}\r\n".encode()))
    assert {path.parent for path in tmp_path.rglob("*.sqlite")} == {
        store,
        *(user_folder(store, user) for user in users),
    }
    assert {user_folder(store, user).parent for user in users} == {store / "users"}


def test_a_new_user_is_judged_by_the_shared_store(serve):
    content = request(b"CHECK", headers=b"User: ann\r\n")
    assert b"Spam: True" in ask(serve(), content)
    assert b"Spam: True" in ask(serve(per_user=True), content)


def test_a_broken_store_is_a_temporary_failure(serve, store):
    port = serve()
    (store / "messages.sqlite").write_bytes(b"damaged" * 99)
    assert ask(port, request(b"CHECK")).startswith(b"SPAMD/1.0 75 ")


def test_a_socket_replaces_only_a_dead_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = (tmp_path / "socket").relative_to(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    with server.on_socket(path), pytest.raises(TextnbError, match="in use"), server.on_socket(path):
        pass
    path.write_text("notes")
    with pytest.raises(TextnbError, match="in use"), server.on_socket(path):
        pass
    assert path.read_text() == "notes"


def test_fuzzed_requests_are_answered_or_refused(store):
    service, outcomes = Service(store, allow_tell=True), []
    seeds = [
        request(b"CHECK", zlib.compress(NEW_SPAM), b"Compress: zlib\r\n"),
        request(b"TELL", b"To: a\n\nb", LEARN_SPAM),
        *(b"%b SPAMC/1.5\r\nUser: ann\r\n\r\n%b" % (verb, MULTIPART) for verb in (b"REPORT", b"PROCESS", b"HEADERS")),
    ]
    pieces = [b"\r\n", b"\n", b"\0", b"\xff", b":", b"9" * 50, b"Content-length: \xd9\xa3\r\n", b"Remove: local\r\n"]
    for content in mutants(seeds, pieces, 1000):
        try:
            reply = service.answer(read_request(io.BytesIO(content), max_bytes=5000))
        except Refusal as refusal:
            outcomes.append(refusal.code)
            continue
        head, _, body = reply.partition(b"\r\n\r\n")
        assert head.startswith(b"SPAMD/1.1 0 EX_OK"), content
        assert b"Content-length" not in head or b"Content-length: %d\r\n" % len(body) in reply, content
        outcomes.append(0)
    assert set(outcomes) == {0, 76}


def test_each_verdict_and_lesson_is_logged_without_the_message(serve, caplog):
    caplog.set_level("INFO", "textnb.mail.service")
    port = serve(allow_tell=True)
    ask(port, request(b"REPORT", headers=b"User: ann\x1b\r\n"))
    for headers in LEARN_SPAM, LEARN_SPAM, b"Remove: local\r\n":
        ask(port, request(b"TELL", headers=headers))
    about = f"message={read([NEW_SPAM])[0].identity().hex()[:12]} bytes={len(NEW_SPAM)}"
    verdict, *lessons = caplog.messages
    assert verdict.split()[0] == "verdict=spam" and verdict.split(maxsplit=2)[2] == f"{about} user='ann\\x1b'"
    outcomes = ["spam effect=learnt", "spam effect=known", "forget effect=forgotten"]
    assert lessons == [f"lesson={outcome} {about} user=''" for outcome in outcomes]
