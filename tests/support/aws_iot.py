"""A relay to mosquitto that keeps AWS IoT Core's documented rules for subscriptions, for MQTT 3.1.1.

A retained message is sent only for a filter that is exactly its topic. A request may hold 8 filters, and a connection
50. Past either limit this hangs up.
"""

import contextlib
import socket
import threading

_PUBLISH, _SUBSCRIBE, _UNSUBSCRIBE = 3, 8, 10


class AwsIot:
    def __init__(self, broker):
        self._broker = broker
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self.filters = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                broker, self.filters = socket.create_connection(("127.0.0.1", self._broker.port)), set()
                for ends in ((client, broker, False), (broker, client, True)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target, from_broker):
        with contextlib.suppress(OSError, IndexError), source, source.makefile("rb") as stream:
            while True:
                header = stream.read(2)
                while header[-1] & 0x80:
                    header += stream.read(1)
                body = stream.read(sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:])))
                kind = header[0] >> 4
                if kind == _SUBSCRIBE:
                    self.filters |= (asked := set(_strings(body[2:], padding=1)))
                    if len(asked) > 8 or len(self.filters) > 50:
                        break
                elif kind == _UNSUBSCRIBE:
                    self.filters -= set(_strings(body[2:], padding=0))
                elif from_broker and kind == _PUBLISH and header[0] & 1 and next(_strings(body, 0)) not in self.filters:
                    continue
                target.sendall(header + body)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


def _strings(body, padding):
    while body:
        end = 2 + int.from_bytes(body[:2], "big")
        yield body[2:end].decode()
        body = body[end + padding :]
