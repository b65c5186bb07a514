"""A real mosquitto on loopback, and a subscriber that notes all it hears."""

import getpass
import json
import signal
import socket
import subprocess
import threading

import paho.mqtt.client as paho

from tests.support.programs import eventually, free_port, require_program


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / f"mosquitto-{self.port}.conf"
        self._config.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self._program = require_program("mosquitto")
        self.process = None

    def start(self):
        self.process = subprocess.Popen([self._program, "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._listening)
        return self

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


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
