"""What the live view answers on each path, to a request that the server has admitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

import msgspec

from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.changes import Change, NotNow, Origins
from sceneshift.outputs.context import RunContext
from sceneshift.outputs.live.metrics import exposition
from sceneshift.outputs.live.state import LiveState
from sceneshift.outputs.settings import LiveViewSettings

_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    content: str | bytes
    kind: str = "text/plain"
    headers: dict[str, str] = field(default_factory=dict)


_NO_CAMERA = Reply(HTTPStatus.NOT_FOUND, "There is no such camera.\n")
_NO_PAGE = Reply(HTTPStatus.NOT_FOUND, "There is no such page.\n")


class Routes:
    """Called on the requests' threads. A query that is malformed raises ValueError."""

    def __init__(self, settings: LiveViewSettings, context: RunContext, states: Mapping[str | None, LiveState]) -> None:
        self.states = states
        self._settings, self._context, self._device = settings, context, context.identity.device

    @property
    def why_read_only(self) -> str | None:
        if not self._settings.allow_changes:
            return "Changes are off. To allow them, set allow_changes = true and a token_file under [live_view]."
        return None if self._context.shapes else "Changes are off while the agent reads footage frame by frame."

    def get(self, path: str, query: Mapping[str, str]) -> Reply:
        camera = query.get("camera", next(iter(self.states)))
        if file := {f"/{file.name}": file for file in _STATIC.iterdir()}.get("/index.html" if path == "/" else path):
            return Reply(HTTPStatus.OK, file.read_bytes(), _TYPES.get(file.suffix, "text/plain"))
        if (state := self.states.get(camera)) is None:
            return _NO_CAMERA
        if path == "/view":
            return _json(state.view(int(query.get("shown", 0))))
        if path == "/overview":
            others = [_brief(name, each) for name, each in self.states.items() if name]
            return _json(state.overview(float(query.get("after", 0))) | {"cameras": others})
        if path == "/setup":
            return _json(self._setup(camera))
        if path == "/metrics":
            return Reply(HTTPStatus.OK, exposition(self._device, self.states), "text/plain; version=0.0.4")
        if path == "/healthz":
            return self._health([camera] if "camera" in query else list(self.states))
        return _NO_PAGE

    def post(self, path: str, query: Mapping[str, str], body: bytes) -> Reply:
        camera = query.get("camera", next(iter(self.states)))
        if camera not in self.states:
            return _NO_CAMERA
        try:
            if path == "/shapes" and self._context.shapes:
                self._context.shapes.change_shapes(camera, msgspec.json.decode(body, type=Change))
                return Reply(HTTPStatus.OK, "ok\n")
        except (BadInput, msgspec.DecodeError, RecursionError) as error:
            return Reply(HTTPStatus.BAD_REQUEST, f"{error}\n")
        except NotNow as error:
            return Reply(HTTPStatus.CONFLICT, f"{error}\n")
        except OSError as error:
            return Reply(HTTPStatus.INTERNAL_SERVER_ERROR, f"{error}\n")
        return _NO_PAGE

    def _setup(self, camera: str | None) -> Message:
        shapes = self._context.shapes
        about = {"device": self._device, "camera": camera, "read_only": self.why_read_only}
        return about | {"origins": shapes.origins(camera) if shapes else Origins()} | self.states[camera].setup()

    def _health(self, cameras: list[str | None]) -> Reply:
        if blind := [name for name in cameras if not self.states[name].healthy]:
            lines = [f"no frames from {name}\n" if name else "no frames\n" for name in blind]
            return Reply(HTTPStatus.SERVICE_UNAVAILABLE, "".join(lines))
        return Reply(HTTPStatus.OK, "ok\n")


def _json(answer: object) -> Reply:
    return Reply(HTTPStatus.OK, msgspec.json.encode(answer), "application/json")


def _brief(name: str, state: LiveState) -> Message:
    return {"name": name, "people": state.latest_counts.people, "status": state.latest_status}
