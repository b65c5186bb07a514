"""What the live view answers on each path, to a request that the server has admitted."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

import msgspec

from sceneshift.errors import BadInput
from sceneshift.messages.fields import Message
from sceneshift.outputs.areas.keeper import AreaKeeper
from sceneshift.outputs.changes import Change, NotNow, Origins
from sceneshift.outputs.context import RunContext
from sceneshift.outputs.history.figures import BucketReader
from sceneshift.outputs.history.local_time import local_text
from sceneshift.outputs.history.periods import periods
from sceneshift.outputs.history.table import period_csv
from sceneshift.outputs.live.metrics import exposition
from sceneshift.outputs.live.spans import chart, span_named
from sceneshift.outputs.live.state import LiveState
from sceneshift.outputs.settings import LiveViewSettings
from sceneshift.values.clock import unix_time

_FILES = {f"/{file.name}": file for file in Path(__file__).with_name("static").iterdir()}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    content: str | bytes | Iterator[str]  # the last is sent piece by piece
    kind: str = "text/plain"
    headers: dict[str, str] = field(default_factory=dict)


class _Correction(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    area: str
    people: int


_NO_CAMERA = Reply(HTTPStatus.NOT_FOUND, "There is no such camera.\n")
_NO_PAGE = Reply(HTTPStatus.NOT_FOUND, "There is no such page.\n")


class Routes:
    """Called on the requests' threads. A query that is malformed raises ValueError."""

    def __init__(
        self, settings: LiveViewSettings, context: RunContext, states: Mapping[str | None, LiveState], areas: AreaKeeper
    ) -> None:
        self.states, self._areas = states, areas
        self._settings, self._context, self._device = settings, context, context.identity.device

    @property
    def why_read_only(self) -> str | None:
        if not self._settings.allow_changes:
            return "Saving is off. To allow changes, set allow_changes = true and a token_file under [live_view]."
        return None if self._context.live else "Saving is off while the agent reads footage frame by frame."

    def get(self, path: str, query: Mapping[str, str]) -> Reply:
        camera = query.get("camera", next(iter(self.states)))
        if file := _FILES.get("/index.html" if path == "/" else path):
            return Reply(HTTPStatus.OK, file.read_bytes(), _TYPES.get(file.suffix, "text/plain"))
        if (state := self.states.get(camera)) is None:
            return _NO_CAMERA
        if path == "/view":
            return _json(state.view(int(query.get("shown", 0))))
        if path == "/overview":
            others = [_brief(name, each) for name, each in self.states.items() if name]
            device = {"cameras": others, "areas": _areas(state.latest_status), "clock": local_text(int(unix_time()))}
            return _json(state.overview(float(query.get("after", 0))) | device)
        if path in ("/history", "/history.csv"):
            return self._history(camera, query.get("span", "today"), download=path.endswith(".csv"))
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
                return _json({})
            if path == "/occupancy":
                correction = msgspec.json.decode(body, type=_Correction)
                return _json({"was": self._areas.correct(correction.area, correction.people)})
        except (BadInput, msgspec.DecodeError, RecursionError) as error:
            return Reply(HTTPStatus.BAD_REQUEST, f"{error}\n")
        except NotNow as error:
            return Reply(HTTPStatus.CONFLICT, f"{error}\n")
        except OSError as error:
            return Reply(HTTPStatus.INTERNAL_SERVER_ERROR, f"{error}\n")
        return _NO_PAGE

    def _setup(self, camera: str | None) -> Message:
        shapes = self._context.shapes
        about = {"device": self._device, "camera": camera, "live": self._context.live, "read_only": self.why_read_only}
        return about | {"origins": shapes.origins(camera) if shapes else Origins()} | self.states[camera].setup()

    def _history(self, camera: str | None, span: str, *, download: bool) -> Reply:
        if not self._context.live:
            return Reply(HTTPStatus.NOT_FOUND, "Footage that is read frame by frame has no history.\n")
        if (read := self.states[camera].buckets) is None:
            return Reply(HTTPStatus.NOT_FOUND, "A history is kept once a zone or a line is in force.\n")
        now = unix_time()
        try:
            return self._csv(camera, read, span, now) if download else _json(chart(read, span_named(span, now), now))
        except OSError as error:
            return Reply(HTTPStatus.SERVICE_UNAVAILABLE, f"The history cannot be read at present: {error}.\n")

    def _csv(self, camera: str | None, read: BucketReader, span: str, now: float) -> Reply:
        listed = (period | {"camera_name": camera or ""} for period in periods(read, *span_named(span, now)))
        pieces = period_csv(listed, cameras=bool(camera))
        # Read here, a fault can still be answered in words. Without the mark, Excel garbles names that are not ASCII.
        beginning = "\ufeff" + "".join(itertools.islice(pieces, 2))
        name = quote("-".join(filter(None, (self._device, camera, span, local_text(now)[:10]))), safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}.csv"}
        return Reply(HTTPStatus.OK, itertools.chain([beginning], pieces), "text/csv", headers)

    def _health(self, cameras: list[str | None]) -> Reply:
        if blind := [name for name in cameras if not self.states[name].healthy]:
            lines = [f"no frames from {name}\n" if name else "no frames\n" for name in blind]
            return Reply(HTTPStatus.SERVICE_UNAVAILABLE, "".join(lines))
        return Reply(HTTPStatus.OK, "ok\n")


def _json(answer: object) -> Reply:
    return Reply(HTTPStatus.OK, msgspec.json.encode(answer), "application/json")


def _areas(status: Message) -> list[Message]:
    return [
        figures | {"name": name, "since": figures["since"] and local_text(int(figures["since"]))}
        for name, figures in status.get("areas", {}).items()
    ]


def _brief(name: str, state: LiveState) -> Message:
    return {"name": name, "people": state.latest_counts.people, "status": state.latest_status}
