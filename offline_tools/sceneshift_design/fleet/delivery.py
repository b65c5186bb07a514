"""Sends each device its command and follows its answers."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec
import paho.mqtt.client as paho

from sceneshift.fleet.remote import request_id
from sceneshift.mqtt.client import NotConnected, connect_once
from sceneshift.mqtt.settings import MqttSettings

_PRESENCE_SECONDS = 2.0  # for a retained `availability` to arrive
_AT_ONCE = 4  # each copy of the artifact waits in our memory and the broker's


class _Result(msgspec.Struct):
    request: str | None
    artifact: str | None
    outcome: str
    detail: str


@dataclass
class Delivery:
    device: str
    payload: bytes
    online: bool | None = None
    sent_at: float | None = None
    answered: bool = False
    outcome: str = "no answer"
    detail: str = ""
    warning: str = ""


class Fleet:
    def __init__(
        self, settings: MqttSettings, artifact: str, commands: Mapping[str, bytes], *, whole_trial: bool
    ) -> None:
        self._settings, self._artifact = settings, artifact
        self._open = {device: Delivery(device, payload) for device, payload in commands.items()}
        self._unfinished = {"no answer", "staged", *(["running"] if whole_trial else [])}
        self._whole_trial = whole_trial

    def deliver(self, timeout: float) -> Iterator[Delivery]:
        """Yields each device as its outcome becomes known. The timeout is for each, from when its command is sent."""
        client = connect_once(self._settings)
        client.on_message = self._on_message
        for device in self._open:
            client.subscribe([(self._topic(device, name), 1) for name in ("result", "availability")])
        present_by = time.monotonic() + _PRESENCE_SECONDS
        while self._open:
            if client.loop(0.1) != paho.MQTT_ERR_SUCCESS:
                raise NotConnected(
                    f"the broker hung up, with no outcome from {', '.join(self._open)}; is its size limit lower?"
                )
            now = time.monotonic()
            for delivery in list(self._open.values()):
                if delivery.sent_at is None and delivery.online and self._in_transit() < _AT_ONCE:
                    client.publish(self._topic(delivery.device, "command"), delivery.payload, qos=1)
                    delivery.sent_at = now
                elif delivery.online is False and not delivery.answered:
                    delivery.outcome, delivery.detail = "offline", "push again when it is back"
                elif delivery.online is None and now > present_by:
                    delivery.outcome, delivery.detail = "offline", "the broker does not know it; check the name"
                if delivery.outcome not in self._unfinished or now - (delivery.sent_at or now) > timeout:
                    yield self._open.pop(delivery.device)
        client.disconnect()

    def _in_transit(self) -> int:
        return sum(delivery.sent_at is not None and not delivery.answered for delivery in self._open.values())

    def _topic(self, device: str, name: str) -> str:
        return f"{self._settings.prefix}/{device}/{name}"

    def _on_message(self, _client: paho.Client, _data: object, message: paho.MQTTMessage) -> None:
        *_, device, name = message.topic.split("/")
        if not (delivery := self._open.get(device)):
            return
        if name == "availability":
            delivery.online = message.payload == b"online"
        elif delivery.sent_at is not None and not message.retain:
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                self._note(delivery, msgspec.json.decode(message.payload, type=_Result))

    def _note(self, delivery: Delivery, result: _Result) -> None:
        """News of the trial comes from another thread of the agent, and may overtake the answer."""
        is_news = result.request is None and result.artifact == self._artifact
        if not is_news and result.request != request_id(delivery.payload):
            return
        delivery.answered = True
        if result.outcome == "staged":
            delivery.warning = result.detail
            if delivery.outcome == "no answer":
                delivery.outcome, delivery.detail = "staged", "but the agent has not taken it up yet"
        elif result.outcome == "unchanged" and result.detail.endswith("on trial") and self._whole_trial:
            delivery.outcome, delivery.detail = "running", "on trial"
        elif delivery.outcome in self._unfinished:
            delivery.outcome, delivery.detail = result.outcome, result.detail
