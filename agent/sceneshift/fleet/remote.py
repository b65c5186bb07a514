"""Answers `command` on `result`. Nothing is unpacked before its size, signature and serial have passed."""

import hashlib
import logging
import queue
import threading
from typing import Literal

import msgspec

from sceneshift.artifact.envelope import LARGEST_FILE, MAGIC, Envelope, open_envelope
from sceneshift.errors import BadInput
from sceneshift.fleet.flash import flash
from sceneshift.fleet.settings import FlashingSettings, ProbeSettings
from sceneshift.fleet.signatures import Order, check_artifact, check_order
from sceneshift.fleet.slots import Slots
from sceneshift.messages.fields import heading
from sceneshift.messages.identity import Identity
from sceneshift.mqtt.link import Link
from sceneshift.values.clock import unix_time

log = logging.getLogger(__name__)

Outcome = Literal["refused", "unchanged", "staged", "running", "confirmed", "rolled_back"]
_MOST_WAITING = 2


def request_id(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:16]


class RemoteCommands:
    def __init__(
        self, settings: FlashingSettings, probing: ProbeSettings, identity: Identity, link: Link, slots: Slots | None
    ) -> None:
        """Without slots the agent cannot change its artifact."""
        self._trusted_keys, self._probing = settings.trusted_keys, probing
        self._identity, self._link, self._slots = identity, link, slots
        self._waiting: queue.Queue[tuple[str, Envelope | Order]] = queue.Queue(_MOST_WAITING)
        self.enabled = bool(settings.trusted_keys and slots)
        link.subscribe(link.topic("command"), self._receive)
        if self.enabled:
            threading.Thread(target=self._work, name="remote", daemon=True).start()

    def close(self) -> None:
        self.enabled = False

    def publish_result(self, outcome: Outcome, artifact: str | None, detail: str, request: str | None = None) -> None:
        fields = {"request": request, "artifact": artifact, "outcome": outcome, "detail": detail}
        message = heading(self._identity) | {"time": round(unix_time(), 3)} | fields
        self._link.publish_in_order(self._link.topic("result"), msgspec.json.encode(message))

    def _receive(self, payload: bytes) -> None:
        """On the network thread. Forgeries are refused here, so they cannot crowd a real command out."""
        request = request_id(payload)
        try:
            if not self._trusted_keys:
                raise BadInput("remote flashing is off: the device's config has no flashing.trusted_keys")
            if not self.enabled:
                raise BadInput("the agent is pinned to one artifact, or is reading a file frame by frame")
            if len(payload) > LARGEST_FILE:
                raise BadInput(f"too large for an artifact: the limit is {LARGEST_FILE:,} bytes")
            self._waiting.put_nowait((request, self._authentic(payload)))
        except BadInput as error:
            self.publish_result("refused", None, str(error), request)
        except queue.Full:
            self.publish_result("refused", None, "busy with earlier commands; try again", request)

    def _authentic(self, payload: bytes) -> Envelope | Order:
        if not payload.startswith(MAGIC):
            return check_order(payload, self._trusted_keys)
        envelope = open_envelope(payload)
        check_artifact(envelope, self._trusted_keys)
        return envelope

    def _work(self) -> None:
        assert self._slots
        while self.enabled:
            try:
                request, command = self._waiting.get(timeout=5)
            except queue.Empty:
                continue
            artifact = command.id if isinstance(command, Envelope) else command.artifact
            try:
                if isinstance(command, Envelope):
                    outcome, detail = self._flash(command, self._slots)
                else:
                    outcome, detail = self._roll_back(command, self._slots)
            except (BadInput, OSError) as error:
                outcome, detail = "refused", str(error)
            except Exception as error:  # the next command may be the one that mends the device
                log.exception("a command could not be carried out")
                outcome, detail = "refused", f"the agent failed on it with {type(error).__name__}; see its log"
            log.info("command for artifact %s: %s, %s", artifact, outcome, detail)
            self.publish_result(outcome, artifact, detail, request)

    def _flash(self, envelope: Envelope, slots: Slots) -> tuple[Outcome, str]:
        ledger = slots.ledger()
        if envelope.id == ledger.current:
            if envelope.serial > ledger.serial:
                slots.stage(envelope, envelope.serial)
            return "unchanged", "it has this artifact already" + ("" if ledger.slots[0].proven else ", on trial")
        _check_serial(envelope.serial, ledger.serial)
        warnings = flash(envelope, self._probing, slots, envelope.serial)
        return "staged", "; ".join(f"warning: {warning}" for warning in warnings)

    def _roll_back(self, order: Order, slots: Slots) -> tuple[Outcome, str]:
        if order.device != self._identity.device:
            raise BadInput("the order was signed for another device")
        ledger = slots.ledger()
        _check_serial(order.serial, ledger.serial)
        slots.roll_back(order.artifact, "by a signed order", order.serial)
        if order.artifact != ledger.current:
            return "unchanged", "it is not running this artifact"
        return "rolled_back", f"now on {slots.ledger().current or 'the bundled artifact'}"


def _check_serial(offered: int, highest: int) -> None:
    if offered <= highest:
        raise BadInput(f"replayed or older: its serial is {offered} and the device has seen {highest}; sign it again")
