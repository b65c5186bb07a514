"""Asks by name for retained messages that a wildcard did not bring. AWS IoT Core sends them only for an exact topic."""

import time

import paho.mqtt.client as paho

_NAMES = ("availability", "status", "count")
_MOST_ASKED = 30  # AWS IoT Core allows a connection 50 subscriptions
_ANSWER_SECONDS = 5.0  # after which the topic is taken to have no retained message


class RetainedRequests:
    """For a client that subscribed to every device's `availability` first, and then to their other topics."""

    def __init__(self, client: paho.Client, prefix: str) -> None:
        self._client, self._prefix = client, prefix
        self._known: set[str] = set()
        self._asked: dict[str, float] = {}  # each topic, and when to give up

    def hear(self, messages: list[paho.MQTTMessage]) -> None:
        """Call on every turn of the client's loop. A device left out for lack of room is asked at its next message."""
        now = time.monotonic()
        answered = {message.topic for message in messages if message.retain}
        for topic in [topic for topic, deadline in self._asked.items() if topic in answered or now > deadline]:
            del self._asked[topic]
            self._client.unsubscribe(topic)
        for message in messages:
            device, _, name = message.topic.removeprefix(f"{self._prefix}/").partition("/")
            if name == "availability":
                self._known.add(device)
            elif device not in self._known and len(self._asked) + len(_NAMES) <= _MOST_ASKED:
                self._known.add(device)
                for topic in (f"{self._prefix}/{device}/{name}" for name in _NAMES):
                    self._asked[topic] = now + _ANSWER_SECONDS
                    self._client.subscribe(topic, qos=1)
