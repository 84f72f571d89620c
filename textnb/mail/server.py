"""Connections to the spamd service: a thread for each, a deadline for each, and a clean stop.

`socketserver` hands each client to another thread, which makes a call of spamc up to a tenth slower.
"""

import contextlib
import io
import logging
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from textnb.errors import TextnbError
from textnb.files.mail import limits
from textnb.mail.protocol import TEMPORARY, TIMEOUT, Refusal, read_request
from textnb.mail.service import Service

MAX_CLIENTS = 500
_SPARE_THREADS = 3
_LINGER_SECONDS = 1.0


def on_port(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=MAX_CLIENTS)
    except OSError as error:
        raise TextnbError(f"cannot listen on {host}: {error.strerror}; choose another port or a socket") from None


@contextlib.contextmanager
def on_socket(path: Path) -> Iterator[socket.socket]:
    """For its owner and group. It takes the place only of a socket that a dead server left."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(path))
        except OSError as error:
            raise TextnbError(f"cannot listen on {path}: {error.strerror or error}; choose another path") from None
        try:
            path.chmod(0o660)
            listener.listen(MAX_CLIENTS)
            yield listener
        finally:
            path.unlink(missing_ok=True)


class _Incoming(io.RawIOBase):
    """One deadline for all of a request, so that a trickle of bytes does not keep it alive."""

    def __init__(self, client: socket.socket, seconds: float, stopping: threading.Event) -> None:
        self._client, self._stopping = client, stopping
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while (left := self._deadline - time.monotonic()) > 0:
            if self._stopping.is_set():
                self._deadline = min(self._deadline, time.monotonic() + _LINGER_SECONDS)
            self._client.settimeout(min(left, _LINGER_SECONDS))
            with contextlib.suppress(TimeoutError):
                return self._client.recv_into(buffer)
        raise Refusal(TIMEOUT, "Timed out")


class Server:
    def __init__(self, service: Service, *, timeout: float = 30, max_bytes: int = limits.MESSAGE_BYTES) -> None:
        self._service, self._timeout, self._max_bytes = service, timeout, max_bytes
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._threads = self._clients = 0

    def stop(self) -> None:
        """May be called from any thread, or a signal handler."""
        self._stopping.set()

    def serve(self, listener: socket.socket) -> None:
        """Returns after `stop`, once the requests that have arrived are answered."""
        with self._changed:
            self._add_thread(listener)
        while not self._stopping.is_set():
            time.sleep(0.1)  # `wait` holds a lock that a signal handler's `stop` would need
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # wakes the threads that wait for a client, where the system can
        with self._changed:
            self._changed.wait_for(lambda: not self._clients)

    def _add_thread(self, listener: socket.socket) -> None:
        with contextlib.suppress(RuntimeError):  # the system has no more, so clients wait their turn
            threading.Thread(target=self._attend, args=[listener], daemon=True).start()
            self._threads += 1

    def _attend(self, listener: socket.socket) -> None:
        """The thread that accepts a client also answers it, sooner than another could wake. One is always free."""
        while not self._stopping.is_set():
            try:
                client, _ = listener.accept()
            except OSError as error:  # such as too many open files, which passes
                if not self._stopping.wait(0.2):
                    logging.getLogger(__name__).warning("cannot accept a client: %s", error.strerror)
                continue
            with self._changed:
                self._clients += 1
                is_full = self._clients > MAX_CLIENTS
                if self._clients == self._threads and not is_full:
                    self._add_thread(listener)
            with client, contextlib.suppress(OSError, Refusal):
                if is_full:
                    client.send(Refusal(TEMPORARY, "Too many clients").reply())
                else:
                    self._converse(client)
            with self._changed:
                self._clients -= 1
                self._changed.notify()
                if self._threads > self._clients + _SPARE_THREADS:
                    self._threads -= 1
                    return

    def _converse(self, client: socket.socket) -> None:
        reply = self._reply(client)
        client.settimeout(self._timeout)
        client.sendall(reply)
        client.shutdown(socket.SHUT_WR)
        # Closing with bytes unread would reset the connection, and could take the reply with it.
        rest = _Incoming(client, _LINGER_SECONDS, self._stopping)
        while rest.read(1 << 16):
            pass

    def _reply(self, client: socket.socket) -> bytes:
        try:
            incoming = io.BufferedReader(_Incoming(client, self._timeout, self._stopping))
            return self._service.answer(read_request(incoming, max_bytes=self._max_bytes))
        except Refusal as refusal:
            return refusal.reply()
        except ConnectionError:
            raise
        except Exception as error:
            logging.getLogger(__name__).warning("a request failed: %s", str(error) or type(error).__name__)
            return Refusal(TEMPORARY, "The filter failed; see the server's log").reply()
