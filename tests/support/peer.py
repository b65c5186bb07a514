"""A server's process on loopback, and the ways in which it can fail."""

import signal
import socket
import subprocess

from tests.support.programs import eventually, free_port


class Peer:
    def __init__(self):
        self.port, self.process = free_port(), None

    def launch(self, command):
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(self._listening)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
