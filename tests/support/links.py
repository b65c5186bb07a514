"""A slow and lossy link to a broker on loopback."""

import contextlib
import random
import socket
import threading
import time


class BadLink:
    """TCP turns lost packets into stalls, and at last into a broken connection, which loses what was on its way.

    So this carries `rate` bytes a second each way, stalls now and then, and breaks each connection after about
    `breaks_after` bytes. Once `carried` reaches `stops_at` it carries nothing more, until that is raised.
    """

    def __init__(self, broker, rate=float("inf"), breaks_after=float("inf"), stalls=0.0):
        self._broker, self._rate, self._breaks_after, self._stalls = broker, rate, breaks_after, stalls
        self._chance = random.Random(0)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self.carried, self.breaks, self.stops_at = 0, 0, float("inf")
        self._streams = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self):
        """Breaks every connection, and lets the next ones flow."""
        streams, self._streams = self._streams, []
        _shut(*streams)
        self.stops_at = float("inf")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    broker = socket.create_connection(("127.0.0.1", self._broker.port))
                except OSError:
                    client.close()
                    continue
                self._streams += [client, broker]
                for ends in ((client, broker), (broker, client)):
                    life = self._breaks_after * self._chance.uniform(0.5, 1.5)
                    threading.Thread(target=self._relay, args=(*ends, life), daemon=True).start()

    def _relay(self, source, target, life):
        with contextlib.suppress(OSError), source:
            while content := source.recv(4096):
                while self.carried >= self.stops_at:
                    time.sleep(0.02)
                if (life := life - len(content)) < 0:
                    self.breaks += 1
                    break
                time.sleep(len(content) / self._rate + (0.3 if self._chance.random() < self._stalls else 0))
                target.sendall(content)
                self.carried += len(content)
        _shut(target)


def _shut(*streams):
    for stream in streams:
        with contextlib.suppress(OSError):
            stream.shutdown(socket.SHUT_RDWR)
