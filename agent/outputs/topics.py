"""Which message goes to which MQTT topic."""

import msgspec

from agent.mqtt.link import Link
from agent.outputs.messages import Message
from agent.outputs.sink import Sink
from agent.values import Result


class Topics(Sink):
    def __init__(self, link: Link) -> None:
        self._link = link

    def frame(self, result: Result, message: Message) -> None:
        self._link.publish_newest(self._link.topic("tracks"), msgspec.json.encode(message))

    def status(self, message: Message) -> None:
        self._link.publish_newest(self._link.topic("status"), msgspec.json.encode(message), retain=True)

    def event(self, message: Message) -> None:
        self._link.publish_in_order(self._link.topic("events"), msgspec.json.encode(message))
