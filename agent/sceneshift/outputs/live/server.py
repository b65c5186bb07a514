"""Serves the live view over HTTP. Nothing can be changed through it."""

import base64
import contextlib
import hmac
import logging
import socket
import threading
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.faults import Faults
from sceneshift.outputs.live.metrics import exposition
from sceneshift.outputs.live.state import LiveState
from sceneshift.outputs.settings import LiveViewSettings, is_loopback
from sceneshift.outputs.sink import Sink
from sceneshift.system.credentials import secret_path

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_MOST_CONNECTIONS = 32
_SILENCE_SECONDS = 10.0
_RETRY_SECONDS = 1.0
_SHORTEST_TOKEN = 16
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(Sink):
    """Its thread sleeps in `accept`, where socketserver's would wake twice a second to poll."""

    def __init__(self, settings: LiveViewSettings, device: str, states: Mapping[str | None, LiveState]) -> None:
        self.device, self.states = device, states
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
        for state in self.states.values():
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
        try:
            if self.server.closed:  # a reload has replaced it, and perhaps its token; the browser asks again
                self.close_connection = True
            elif self._admitted():
                address = urlsplit(self.path)
                self._answer(address.path, dict(parse_qsl(address.query)))
        except ValueError:
            self._send(HTTPStatus.BAD_REQUEST, "That request is malformed.\n")

    do_HEAD = do_GET

    def version_string(self) -> str:
        return "Sceneshift"

    def log_message(self, format: str, *args: Any) -> None:
        """Ten lines a second would wear the journal's card."""

    def _admitted(self) -> bool:
        if self.server.token is None:
            # A web page can point its own name at 127.0.0.1, and would then be allowed to read the pictures.
            if is_loopback(urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname or ""):
                return True
            self._send(HTTPStatus.FORBIDDEN, "Without a token_file the live view answers only as localhost.\n")
            return False
        scheme, _, credentials = self.headers.get("Authorization", "").partition(" ")
        offered = credentials.encode()
        if scheme.lower() == "basic":
            offered = base64.b64decode(offered).partition(b":")[2]
        if hmac.compare_digest(offered, self.server.token):
            return True
        self._send(HTTPStatus.UNAUTHORIZED, "Give the token as the password, with any user name.\n")
        return False

    def _answer(self, path: str, query: dict[str, str]) -> None:
        states = self.server.states
        camera = query.get("camera", next(iter(states)))
        if (state := states.get(camera)) is None:
            self._send(HTTPStatus.NOT_FOUND, "There is no such camera.\n")
        elif path == "/view":
            self._send_json(state.view(int(query.get("shown", 0))))
        elif path == "/overview":
            others = [_brief(name, each) for name, each in states.items() if name]
            self._send_json(state.overview(float(query.get("after", 0))) | {"cameras": others})
        elif path == "/setup":
            self._send_json({"device": self.server.device, "camera": camera} | state.setup())
        elif path == "/metrics":
            self._send(HTTPStatus.OK, exposition(self.server.device, states), "text/plain; version=0.0.4")
        elif path == "/healthz":
            if blind := [name for name in ([camera] if "camera" in query else states) if not states[name].healthy]:
                lines = [f"no frames from {name}\n" if name else "no frames\n" for name in blind]
                self._send(HTTPStatus.SERVICE_UNAVAILABLE, "".join(lines))
            else:
                self._send(HTTPStatus.OK, "ok\n")
        elif file := {f"/{file.name}": file for file in _STATIC.iterdir()}.get("/index.html" if path == "/" else path):
            self._send(HTTPStatus.OK, file.read_bytes(), _TYPES.get(file.suffix, "text/plain"))
        else:
            self._send(HTTPStatus.NOT_FOUND, "There is no such page.\n")

    def _send_json(self, answer: object) -> None:
        self._send(HTTPStatus.OK, msgspec.json.encode(answer), "application/json")

    def _send(self, status: HTTPStatus, content: str | bytes, kind: str = "text/plain") -> None:
        body = content.encode() if isinstance(content, str) else content
        headers = _HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        if status == HTTPStatus.UNAUTHORIZED:
            headers |= {"WWW-Authenticate": 'Basic realm="Sceneshift", charset="UTF-8"'}
        if status >= HTTPStatus.BAD_REQUEST:
            headers |= {"Connection": "close"}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def _brief(name: str, state: LiveState) -> Message:
    return {"name": name, "people": state.latest_counts.people, "status": state.latest_status}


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
