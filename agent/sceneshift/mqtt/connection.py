"""One connection to the broker, driven by one thread, with a bound on all that it has in flight."""

import logging
import select
import socket
import ssl
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from sceneshift.mqtt.outbox import Outbox, OutgoingMessage
from sceneshift.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

Handler = Callable[[bytes], None]

LARGEST_INCOMING = 16_000_000  # under MQTT 5 the broker withholds anything larger
MOST_UNACKNOWLEDGED = 10
MOST_WITHOUT_RECEIPT = 30
_RECEIPT_EVERY = 10


class Connection:
    """QoS 0 has no acknowledgement, so socket buffers would fill with old tracks behind a stalled broker.

    Every few messages a needless UNSUBSCRIBE asks for an answer, and sending stops while answers are overdue.
    """

    def __init__(self, client: paho.Client, availability: str, handlers: Mapping[str, Handler]) -> None:
        self._client, self._availability, self._handlers = client, availability, handlers
        self._unacknowledged: dict[int, OutgoingMessage] = {}
        self._sent = self._receipted = 0
        self._refused_topics: set[str] = set()
        self._ended_fetches: set[int] = set()  # their UNSUBSCRIBEs, whose answers are not receipts
        self.answer: ReasonCode | None = None
        client.will_set(availability, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_publish = self._on_publish
        client.on_unsubscribe = self._on_receipt
        for topic in handlers:
            client.message_callback_add(topic, partial(_deliver, handlers, topic))

    @property
    def alive(self) -> bool:
        return self._client.socket() is not None

    @property
    def unacknowledged(self) -> list[OutgoingMessage]:
        return [message for message in self._unacknowledged.values() if message.topic != self._availability]

    @property
    def settled(self) -> bool:
        return not self._unacknowledged and not self._client.want_write()

    def open(self, settings: MqttSettings) -> None:
        address, limits = settings.address(), None
        if self._client.protocol == paho.MQTTv5:
            limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            limits.MaximumPacketSize = LARGEST_INCOMING
        self._client.connect(address.host, address.port, settings.keepalive, properties=limits)
        if isinstance(stream := self._client.socket(), socket.socket):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def greet(self) -> None:
        # Subscribed first, so that whoever sees `online` can count on being heard.
        for topic in self._handlers:
            self._client.subscribe(topic, qos=1)
        self.announce(b"online")

    def fetch(self, topic: str, handler: Handler) -> None:
        def take(payload: bytes) -> None:
            if payload:  # an empty one only clears the topic
                self._client.message_callback_remove(topic)
                self._ended_fetches.add(self._client.unsubscribe(topic)[1] or 0)
                handler(payload)

        self._client.message_callback_add(topic, partial(_deliver, {topic: take}, topic))
        self.ask_again(topic)

    def ask_again(self, topic: str) -> None:
        """A broker sends the retained message for each subscription, even one that is not new."""
        self._client.subscribe(topic, qos=1)

    def announce(self, availability: bytes) -> None:
        self._send(OutgoingMessage(self._availability, availability, retain=True))

    def send_from(self, outbox: Outbox) -> None:
        while self.alive and not self._client.want_write() and (message := outbox.take(self._allowed_qos())):
            self._send(message)

    def turn(self, wake: socket.socket) -> None:
        """Waits a second at most for the broker or a byte on `wake`, then reads and writes what it can."""
        stream: Any = self._client.socket()
        if stream is None:
            return
        decrypted = isinstance(stream, ssl.SSLSocket) and stream.pending()
        writing = [stream] if self._client.want_write() else []
        readable, _, _ = select.select([stream, wake], writing, [], 0 if decrypted else 1)
        if wake in readable:
            wake.recv(4096)
        if decrypted or stream in readable:
            self._client.loop_read()
        self._client.loop_write()
        self._client.loop_misc()

    def disconnect(self) -> None:
        """This cancels the will."""
        self._client.disconnect()

    def drop(self) -> None:
        if stream := self._client.socket():
            stream.close()

    def _allowed_qos(self) -> set[int]:
        room = (self._sent - self._receipted < MOST_WITHOUT_RECEIPT, len(self._unacknowledged) < MOST_UNACKNOWLEDGED)
        return {qos for qos in (0, 1) if room[qos]}

    def _send(self, message: OutgoingMessage) -> None:
        sent = self._client.publish(message.topic, message.payload, message.qos, message.retain)
        if message.qos:
            self._unacknowledged[sent.mid] = message
            return
        self._sent += 1
        if self._sent % _RECEIPT_EVERY == 0:
            self._client.unsubscribe(self._availability)

    def _on_connect(self, _client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self.answer = reason

    def _on_publish(self, _client: paho.Client, _data: Any, mid: int, reason: ReasonCode, _properties: Any) -> None:
        message = self._unacknowledged.pop(mid, None)
        if message and message.delivered and not reason.is_failure:
            message.delivered()
        elif message and reason.is_failure and message.topic not in self._refused_topics:
            self._refused_topics.add(message.topic)
            log.warning("the broker refuses messages on %s: %s", message.topic, reason)

    def _on_receipt(self, _client: paho.Client, _data: Any, mid: int, *_: Any) -> None:
        if mid in self._ended_fetches:
            self._ended_fetches.remove(mid)
        else:
            self._receipted += _RECEIPT_EVERY


def _deliver(handlers: Mapping[str, Handler], topic: str, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
    try:
        handlers[topic](bytes(message.payload))
    except Exception:  # whatever anyone publishes, the network thread must live
        log.exception("a message on %s could not be handled", message.topic)
