"""The page's server: for this machine alone, and for whoever has its address."""

import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args

from flask import Flask, Response, abort, request, send_from_directory
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from textnb.errors import TextnbError
from textnb.review.cards import Json
from textnb.review.jobs import problem_of
from textnb.review.questions import View
from textnb.review.session import Session
from textnb.support.strict_json import strict_json

_LOOPBACK = "127.0.0.1"
_PAGE = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_LARGEST_REQUEST = 1 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Server:
    """It listens from when it is made, and answers once `run` is called. Port 0 is any free one."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise TextnbError(f"cannot listen on port {port} ({error.strerror}); give another with --port") from None
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{_LOOPBACK}:{port}/{token}/"
        app = application(session, token, port)
        self._server = create_server(app, sockets=[listener], threads=8, max_request_body_size=_LARGEST_REQUEST)

    def run(self) -> None:
        """Until it is interrupted."""
        self._server.run()


def application(session: Session, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}
    actions = _actions(session)

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403)
        if not secrets.compare_digest(request.path.split("/")[1].encode(errors="replace"), token.encode()):
            abort(403)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        advice = f"{error.name}. Open the whole address that `textnb review` printed.\n"
        return Response(advice, error.code, mimetype="text/plain")

    @app.get(f"/{token}/")
    @app.get(f"/{token}/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    @app.post(f"/{token}/api/<name>")
    def act(name: str) -> Response:
        """Every reply has the state, and the view's document, so that a tab that fell behind catches up."""
        if name not in actions or not isinstance(given := request.get_json(), dict):
            abort(404 if name not in actions else 400)
        reply: Json = {}
        try:
            reply["result"] = actions[name](given)
        except HTTPException:
            raise
        except Exception as error:
            reply["problem"] = problem_of(error)
        if given.get("view") in get_args(View):
            reply["card"] = session.card(given["view"])
        reply["state"] = session.state()
        return Response(strict_json(reply), 409 if "problem" in reply else 200, mimetype="application/json")

    return app


def _actions(session: Session) -> dict[str, Callable[[Json], object]]:
    def labels(given: Json) -> list[str] | None:
        return _field(given, "labels", list, type(None))  # type: ignore[no-any-return]

    def finish(given: Json) -> Json:
        paths = (Path(_field(given, name, str).strip()).expanduser() for name in ("model", "labelled"))
        precision, force = _field(given, "precision", float, int, type(None)), _field(given, "force", bool)
        return session.finish(*paths, precision=precision, force=force).to_json()

    def set_word(given: Json) -> Json:
        label, struck = _field(given, "label", str, type(None)), _field(given, "struck", bool)
        return {"effect": session.set_word(_field(given, "word", str), label=label, struck=struck), **session.words()}

    return {
        "state": lambda given: None,
        "answer": lambda given: session.answer(_view(given), _field(given, "row", int), labels(given)),
        "undo": lambda given: session.undo(_view(given)),
        "search": lambda given: session.search(_field(given, "query", str)),
        "text": lambda given: session.more_text(
            _field(given, "row", int), _field(given, "field", str), _field(given, "start", int)
        ),
        "add": lambda given: session.add_label(_field(given, "name", str)),
        "rename": lambda given: session.rename_label(_field(given, "old", str), _field(given, "new", str)),
        "words": lambda given: session.words(),
        "word": set_word,
        "audit": lambda given: session.audit(),
        "measure": lambda given: session.measure().to_json(),
        "finish": finish,
    }


def _field(given: Json, name: str, *kinds: type) -> Any:
    if name not in given or type(given[name]) not in kinds:
        abort(400)
    return given[name]


def _view(given: Json) -> View:
    if given.get("view") not in get_args(View):
        abort(400)
    return cast(View, given["view"])
