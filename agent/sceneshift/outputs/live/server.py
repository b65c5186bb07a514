"""Serves the live view over HTTP, and decides who may look and who may change something."""

import base64
import contextlib
import hmac
import itertools
import logging
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.faults import Faults
from sceneshift.outputs.live.routes import Reply, Routes
from sceneshift.outputs.settings import LiveViewSettings, is_loopback
from sceneshift.outputs.sink import Sink
from sceneshift.system.credentials import secret_path

log = logging.getLogger(__name__)

_MOST_CONNECTIONS = 32
_SILENCE_SECONDS = 10.0
_RETRY_SECONDS = 1.0
_SHORTEST_TOKEN = 16
_LARGEST_BODY = 250_000  # bytes; the most zones and masks, with the most corners, come to about 70,000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_WRONG_TOKEN = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Wrong token</title><h1>That token is wrong</h1>
<p>Give the text of the device's <code>token_file</code> as the password, with any user name.
<p><a href="?ask">Try again</a>
"""


class Server(Sink):
    """Its thread sleeps in `accept`, where socketserver's would wake twice a second to poll."""

    def __init__(self, settings: LiveViewSettings, routes: Routes) -> None:
        self.routes = routes
        self.token: bytes | None = None
        self._settings = settings
        self._room = threading.BoundedSemaphore(_MOST_CONNECTIONS)
        self._closed = threading.Event()
        self._opening = threading.Lock()
        self._listener: socket.socket | None = None
        self._problem: str | None = None
        self._faults = Faults("the live view")
        self._listen()
        threading.Thread(target=self._accept_forever, name="live-view", daemon=True).start()

    def event(self, message: Message) -> None:
        """The device's own are shown with every camera."""
        for state in self.routes.states.values():
            state.event(message)

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        with self._opening:
            self._closed.set()
        if self._listener:
            with contextlib.suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
            self._listener.close()

    def _listen(self) -> None:
        """Leaves no listener if the port is taken, the address is not up yet, or the token cannot be read."""
        host, port, token_file = self._settings.host, self._settings.port, self._settings.token_file
        family, address = (socket.AF_INET6, f"[{host}]:{port}") if ":" in host else (socket.AF_INET, f"{host}:{port}")
        try:
            self.token = _read_token(secret_path(token_file)) if token_file else None
            with self._opening:
                if not self._closed.is_set():
                    self._listener = socket.create_server((host, port), family=family)
                    log.info("live view at http://%s/", address)
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            problem = f"cannot read {error.filename}" if error.filename else f"cannot listen on {address}"
            if problem != self._problem:
                log.warning("the live view %s: %s; tracking goes on, and it is tried every second", problem, cause)
            self._problem = problem

    def _accept_forever(self) -> None:
        while not self._closed.is_set():
            with self._faults.survived(), contextlib.suppress(OSError):
                if self._listener is None:
                    self._listen()
                while self._listener:
                    self._admit(*self._listener.accept())
            self._closed.wait(_RETRY_SECONDS)

    def _admit(self, connection: socket.socket, peer: Any) -> None:
        with contextlib.ExitStack() as held:
            held.enter_context(connection)
            if self._room.acquire(blocking=False):
                held.callback(self._room.release)
                threading.Thread(target=self._serve, args=(connection, peer), daemon=True).start()
                held.pop_all()

    def _serve(self, connection: socket.socket, peer: Any) -> None:
        with self._faults.survived(), contextlib.suppress(OSError), connection:
            _Handler(connection, peer, self)  # type: ignore[arg-type]
        self._room.release()


class _Handler(BaseHTTPRequestHandler):
    server: Server  # type: ignore[assignment]
    protocol_version = "HTTP/1.1"
    timeout = _SILENCE_SECONDS
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._answer(self.server.routes.get)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        self._answer(self._change)

    def version_string(self) -> str:
        return "Sceneshift"

    def log_message(self, format: str, *args: Any) -> None:
        """Ten lines a second would wear the journal's card."""

    def _answer(self, route: Callable[[str, Mapping[str, str]], Reply]) -> None:
        if self.server.closed:  # a reload has replaced it, and perhaps its token; the browser asks again
            self.close_connection = True
            return
        try:
            address = urlsplit(self.path)
            reply = self._refusal(address.path, address.query) or route(address.path, dict(parse_qsl(address.query)))
        except ValueError:
            reply = Reply(HTTPStatus.BAD_REQUEST, "That request is malformed.\n")
        self._send(reply)

    def _refusal(self, path: str, query: str) -> Reply | None:
        if self.server.token is None:
            # A web page can point its own name at 127.0.0.1, and would then be allowed to read the pictures.
            if is_loopback(urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname or ""):
                return None
            return Reply(HTTPStatus.FORBIDDEN, "Without a token_file the live view answers only as localhost.\n")
        scheme, _, credentials = self.headers.get("Authorization", "").partition(" ")
        offered = credentials.encode()
        if scheme.lower() == "basic":
            offered = base64.b64decode(offered).partition(b":")[2]
        if hmac.compare_digest(offered, self.server.token):
            return None
        # A browser answers a Basic challenge by asking again, and shows no reason. To any other it shows our words.
        silent = {"WWW-Authenticate": 'Bearer realm="Sceneshift"'}
        # The page's link has `ask`, since a browser that keeps the wrong token would otherwise never ask again.
        if scheme and path == "/" and "ask" not in query.split("&"):
            return Reply(HTTPStatus.UNAUTHORIZED, _WRONG_TOKEN, "text/html", silent)
        if scheme and "X-Requested-With" in self.headers:
            return Reply(HTTPStatus.UNAUTHORIZED, "That token is wrong.\n", headers=silent)
        asking = {"WWW-Authenticate": 'Basic realm="Sceneshift", charset="UTF-8"'}
        return Reply(HTTPStatus.UNAUTHORIZED, "Give the token as the password, with any user name.\n", headers=asking)

    def _change(self, path: str, query: Mapping[str, str]) -> Reply:
        if why := self.server.routes.why_read_only:
            return Reply(HTTPStatus.FORBIDDEN, f"{why}\n")
        if self._from_another_site():
            return Reply(HTTPStatus.FORBIDDEN, "Another site's page may change nothing here.\n")
        # No form can send JSON, and another site's script may do so only with a consent that is never given.
        if self.headers.get_content_type() != "application/json":
            return Reply(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send it as application/json.\n")
        if not 0 < (length := int(self.headers.get("Content-Length", 0))) <= _LARGEST_BODY:
            status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if length > 0 else HTTPStatus.LENGTH_REQUIRED
            return Reply(status, f"A change needs a Content-Length of at most {_LARGEST_BODY:,} bytes.\n")
        return self.server.routes.post(path, query, self.rfile.read(length))

    def _from_another_site(self) -> bool:
        """A browser sends the token that it was given with any site's request. A program sends neither header."""
        if site := self.headers.get("Sec-Fetch-Site"):  # only over TLS or to loopback; it holds behind a proxy too
            return site != "same-origin"
        return "Origin" in self.headers and urlsplit(self.headers["Origin"]).netloc != self.headers.get("Host")

    def _send(self, reply: Reply) -> None:
        body = reply.content.encode() if isinstance(reply.content, str) else reply.content
        headers = _HEADERS | {"Content-Type": f"{reply.kind}; charset=utf-8"}
        pieces: Iterable[bytes]
        if isinstance(body, bytes):
            pieces, headers["Content-Length"] = [body], str(len(body))
        elif self.request_version == "HTTP/1.1":
            pieces, headers["Transfer-Encoding"] = _chunks(body), "chunked"
        else:  # as nginx asks by default
            pieces, headers["Connection"] = map(str.encode, body), "close"
        if reply.status >= HTTPStatus.BAD_REQUEST or self.server.closed:
            headers |= {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines(pieces)


def _chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    """The last is empty, so a download that is cut off does not pass for a whole one."""
    for piece in itertools.chain(map(str.encode, filter(None, pieces)), [b""]):
        yield b"%x\r\n%b\r\n" % (len(piece), piece)


def check_token(token_file: str) -> None:
    with contextlib.suppress(OSError):  # the server waits for a file that cannot be read yet
        _read_token(secret_path(token_file))


def _read_token(path: Path) -> bytes:
    token = path.read_text("utf-8-sig", "replace").strip()
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise BadInput(
            f"{path}: a token is one line of at least {_SHORTEST_TOKEN} ASCII characters; try `openssl rand -hex 16`"
        )
    return token.encode()
