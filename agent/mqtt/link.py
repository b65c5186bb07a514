"""One MQTT connection that never blocks the pipeline and never grows without bound."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from agent.config import MqttSettings
from agent.errors import BadInput

log = logging.getLogger(__name__)

_QUEUED_EVENTS = 10_000
_KEEPALIVE_SECONDS = 15
_SHUTDOWN_SECONDS = 2.0


class Link:
    """paho queues without limit behind a stalled broker, so messages wait here until it has room for them."""

    def __init__(self, settings: MqttSettings, device: str) -> None:
        if not device or set(device) & set("/+#\0") or set(settings.prefix) & set("+#\0"):
            raise BadInput(f"{settings.prefix}/{device} cannot be a topic: no + or #, and no / in the device's name")
        self._root = f"{settings.prefix}/{device}"
        self._lock = threading.Lock()
        self._newest: dict[str, tuple[bytes, int, bool]] = {}
        self._retained: dict[str, tuple[bytes, int, bool]] = {}
        self._in_order: deque[tuple[str, bytes]] = deque(maxlen=_QUEUED_EVENTS)
        self._subscriptions: list[str] = []
        self._wake, self._connected = threading.Event(), threading.Event()
        self._closed = False
        self.overflowed = 0
        self._client = self._new_client(settings.url or "")

    def topic(self, name: str) -> str:
        return f"{self._root}/{name}"

    def subscribe(self, topic: str, handler: Callable[[bytes], None]) -> None:
        """Call before `start`. The handler runs on the network thread."""
        self._subscriptions.append(topic)
        self._client.message_callback_add(topic, lambda _client, _data, message: handler(bytes(message.payload)))

    def start(self, patience: float) -> None:
        self._client.loop_start()
        threading.Thread(target=self._send_forever, name="mqtt-send", daemon=True).start()
        if not self._connected.wait(patience):
            log.warning("no broker at %s:%d yet; tracking goes on", self._client.host, self._client.port)

    def publish_newest(self, topic: str, payload: bytes, *, qos: int = 0, retain: bool = False) -> None:
        """Replaces whatever still waits for this topic. A retained value is sent again on every connection."""
        with self._lock:
            self._newest[topic] = (payload, qos, retain)
            if retain:
                self._retained[topic] = self._newest[topic]
        self._wake.set()

    def publish_in_order(self, topic: str, payload: bytes) -> None:
        """At least once. When the queue is full the oldest is lost, and counted."""
        with self._lock:
            self.overflowed += len(self._in_order) == _QUEUED_EVENTS
            self._in_order.append((topic, payload))
        self._wake.set()

    def close(self) -> None:
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        while self._connected.is_set() and (self._newest or self._in_order) and time.monotonic() < deadline:
            time.sleep(0.01)
        self._closed = True
        self._wake.set()
        # A clean disconnect cancels the will.
        farewell = self._client.publish(self.topic("availability"), "offline", qos=1, retain=True)
        if farewell.rc == paho.MQTT_ERR_SUCCESS:
            farewell.wait_for_publish(max(deadline - time.monotonic(), 0.2))
        self._client.disconnect()

    def _new_client(self, url: str) -> paho.Client:
        try:
            address = urlsplit(url)
            port = address.port or {"mqtt": 1883, "mqtts": 8883}[address.scheme]
            if address.scheme not in ("mqtt", "mqtts") or not address.hostname:
                raise ValueError
        except (ValueError, KeyError):
            raise BadInput("the broker's address must look like mqtt://HOST:PORT or mqtts://HOST:PORT") from None
        client = paho.Client(CallbackAPIVersion.VERSION2, self._root.replace("/", "-"))
        client.suppress_exceptions = True  # or one in a callback ends the network thread unnoticed
        if address.scheme == "mqtts":
            client.tls_set()
        if address.username:
            client.username_pw_set(address.username, address.password)
        client.will_set(self.topic("availability"), "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._on_connect
        client.on_disconnect = lambda *_: self._connected.clear()
        client.on_publish = lambda *_: self._wake.set()
        client.connect_async(address.hostname, port, _KEEPALIVE_SECONDS)
        return client

    def _on_connect(self, client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            log.warning("the broker refused the connection: %s", reason)
            return
        client.publish(self.topic("availability"), "online", qos=1, retain=True)
        for topic in self._subscriptions:
            client.subscribe(topic, qos=1)
        with self._lock:
            self._newest = dict(self._retained)
        self._connected.set()
        self._wake.set()

    def _send_forever(self) -> None:
        while not self._closed:
            self._wake.wait(0.2)
            self._wake.clear()
            while not self._closed and self._has_room() and (message := self._next_message()):
                topic, payload, qos, retain = message
                self._client.publish(topic, payload, qos, retain)

    def _has_room(self) -> bool:
        return self._connected.is_set() and not self._client.want_write()

    def _next_message(self) -> tuple[str, bytes, int, bool] | None:
        with self._lock:
            if self._newest:
                topic = next(iter(self._newest))
                return (topic, *self._newest.pop(topic))
            return (*self._in_order.popleft(), 1, False) if self._in_order else None
