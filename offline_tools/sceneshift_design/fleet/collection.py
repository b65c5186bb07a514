"""Fetches one device's clips."""

from pathlib import Path

from nacl.public import PrivateKey
from nacl.signing import SigningKey

from sceneshift.errors import BadInput
from sceneshift.protocol.answers import request_id
from sceneshift.protocol.pieces import PartialFile
from sceneshift.protocol.pulls import TOPIC, Challenge, ClipManifest, ClipPiece, Listing, PullOrder, unseal
from sceneshift.protocol.signatures import sign_order
from sceneshift_design.fleet.exchange import Exchange, Report, Result
from sceneshift_design.fleet.known_devices import KnownDevices
from sceneshift_design.fleet.session import Heard, Session


class Collection(Exchange):
    """A clip has a hidden name until it is whole, and a later pull carries on from that file."""

    grace_seconds = 6.0  # an agent on a bad link is away for 3 s after each break, and a pull cannot be parked

    def __init__(self, session: Session, device: str, key: SigningKey, known: KnownDevices, folder: Path) -> None:
        super().__init__(session, device, [TOPIC])
        self._key, self._known, self._folder, self._note = key, known, folder, ""
        # Thrown away afterwards, so that a signing key that leaks later opens no recorded traffic.
        self._secret = PrivateKey.generate()
        self._challenge, self._step, self._request = "", 0, ""
        self._wanted: list[str] = []  # the first is under way
        self._file: PartialFile | None = None
        self._asked: set[int] = set()
        self._new = self._listed = self._bytes = 0

    def ask(self, *, reconnected: bool = False) -> None:
        self._step += 1
        self._asked = set(self._file.wanted if self._file else ())
        order = PullOrder(
            device=self.device,
            recipient=bytes(self._secret.public_key),
            challenge=self._challenge,
            step=self._step,
            clip=self._wanted[0] if self._wanted else None,
            pieces=tuple(sorted(self._asked)),
        )
        self._request = request_id(payload := sign_order(order, self._key))
        self.session.send(self.device, "command", payload)

    def take(self, heard: Heard) -> None:
        if not (opened := unseal(heard.payload, self._secret)):
            return
        signer, step, reply = opened
        try:
            if self._known.check(self.device, signer):
                self._note = f"; it is new, and its key is noted as {signer}"
        except BadInput as error:
            self._finish("refused", str(error))
            return
        self._bytes += len(heard.payload)
        if isinstance(reply, ClipPiece):
            if self._file and self._file.add(reply.content):
                self.note_progress()
                if self._asked.isdisjoint(self._file.wanted):
                    self._go_on()
        elif step == self._step:
            self._take_reply(reply)

    def take_result(self, result: Result) -> None:
        if result.request == self._request:
            self._finish("refused", result.detail)

    def on_absence(self) -> None:
        self._finish("offline", "pull again when it is back")

    def on_timeout(self) -> None:
        advice = (
            "pull again to carry on"
            if self._challenge
            else f"upgrade the device, or have the broker's access rules allow `{TOPIC}`"
        )
        self._finish("no answer", advice)

    def _take_reply(self, reply: Challenge | Listing | ClipManifest) -> None:
        if isinstance(reply, Challenge):
            self._challenge = reply.challenge
            self.ask()
            return
        if isinstance(reply, Listing):
            self._wanted = [name for name, size in reply.sizes.items() if _size_of(self._folder / name) != size]
            self._listed, self._file = len(reply.sizes), None
        elif self._wanted:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file = PartialFile(self._folder / f".{self._wanted[0]}.partial", reply.pieces)
        self.note_progress()
        self._go_on()

    def _go_on(self) -> None:
        if self._file and not self._file.wanted:
            self._file.path.replace(self._folder / self._wanted.pop(0))
            self._file, self._new = None, self._new + 1
        if self._wanted:
            self.ask()
        elif self._listed:
            self._finish("pulled", f"{self._new} new of its {self._listed} clips, in {self._folder}")
        else:
            self._finish("pulled", "it has kept no clip yet")

    def _finish(self, outcome: str, detail: str) -> None:
        self.report = Report(self.device, outcome, detail + self._note, outcome == "pulled", self._bytes)


def _size_of(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None
