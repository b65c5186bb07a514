"""The `[mqtt]` table of the config."""

from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import unquote, urlsplit

import msgspec

from sceneshift.errors import BadInput

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class MqttSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str | None = None
    prefix: str = "sceneshift"
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None  # the system's authorities, unless given
    cert_file: str | None = None
    key_file: str | None = None
    client_id: str | None = None
    keepalive: Annotated[int, msgspec.Meta(ge=2, le=1200)] = 10

    def __post_init__(self) -> None:
        if not all(is_topic_level(level) for level in self.prefix.split("/")) or self.prefix.startswith("$"):
            raise ValueError("`prefix` must be a topic, such as site/cameras, with no +, #, leading $ or empty level")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")

    def address(self) -> Address:
        try:
            url = urlsplit((self.url or "").strip())
            default_port = _DEFAULT_PORTS[url.scheme]
            if url.port == 0 or not url.hostname or url.path.strip("/") or url.query or url.fragment:
                raise ValueError
            url.hostname.encode("idna")
        except (ValueError, KeyError):
            # The address is not repeated, since it may hold a password.
            raise BadInput("the broker's address must look like mqtt://HOST:PORT or mqtts://HOST:PORT") from None
        username = self.username or (url.username and unquote(url.username))
        password = url.password and unquote(url.password)
        if url.scheme == "mqtt" and (self.ca_file or self.cert_file):
            raise BadInput("certificates are named, but mqtt:// does not use TLS; write mqtts://")
        if self.password_file and not username:
            raise BadInput("the broker's password file needs a user name: set mqtt.username, or write USER@HOST")
        return Address(url.hostname, url.port or default_port, url.scheme == "mqtts", username, password)


def is_topic_level(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and not set(name) & set("/+#")
