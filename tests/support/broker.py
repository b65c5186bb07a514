"""A real mosquitto on loopback, and a subscriber that notes all it hears."""

import getpass
import json
import threading

import paho.mqtt.client as paho

from tests.support.peer import Peer
from tests.support.programs import eventually, require_program


class Broker(Peer):
    def __init__(self, folder, settings="allow_anonymous true"):
        super().__init__()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._program = require_program("mosquitto")
        self.configure(settings)

    def configure(self, settings="allow_anonymous true"):
        self._config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        return self

    def start(self):
        return self.launch([self._program, "-c", self._config])

    def stop(self):
        if self.process:
            self.thaw()
            self.process.terminate()
            self.process.wait()


class Subscriber:
    def __init__(self, broker, topic="#"):
        self.messages = []
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        eventually(subscribed.is_set)

    def payloads(self, name):
        """Of every topic that ends in /name."""
        return [message.payload for message in list(self.messages) if message.topic.endswith(f"/{name}")]

    def decoded(self, name):
        return [json.loads(payload) for payload in self.payloads(name)]

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def retained(broker):
    """What somebody who subscribes now is given, by topic."""
    late = Subscriber(broker)
    late.client.publish("test/end", b"")
    eventually(lambda: late.payloads("end"))
    late.close()
    return {message.topic.removeprefix("sceneshift/door/"): message for message in late.messages if message.retain}
