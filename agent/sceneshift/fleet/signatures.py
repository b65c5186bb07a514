"""Ed25519 signatures on artifacts and on rollback orders. Each kind signs under a label of its own."""

import dataclasses
import struct
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from sceneshift.artifact.envelope import UNSIGNED, Envelope
from sceneshift.errors import BadInput
from sceneshift.fleet.settings import PUBLIC_KEY_PREFIX

HIGHEST_SERIAL = 2**53 - 1  # what every JSON reader keeps exactly
LARGEST_ORDER = 4096
_ORDER_LABEL = b"sceneshift order\0"


class Order(msgspec.Struct, frozen=True, kw_only=True):
    command: Literal["rollback"]
    device: str
    artifact: str  # the one to leave, so that repeating an order never goes back twice
    serial: Annotated[int, msgspec.Meta(ge=1, le=HIGHEST_SERIAL)]


def public_key_text(key: SigningKey) -> str:
    return PUBLIC_KEY_PREFIX + bytes(key.verify_key).hex()


def sign_artifact(envelope: Envelope, key: SigningKey, serial: int) -> Envelope:
    numbered = dataclasses.replace(envelope, serial=serial)
    return dataclasses.replace(numbered, signature=key.sign(_signed_part(numbered)).signature)


def is_trusted(envelope: Envelope, trusted_keys: Iterable[str]) -> bool:
    return _verifies(_signed_part(envelope), envelope.signature, trusted_keys)


def check_artifact(envelope: Envelope, trusted_keys: Iterable[str]) -> None:
    if envelope.signature == UNSIGNED:
        raise BadInput("the artifact is not signed")
    if not is_trusted(envelope, trusted_keys):
        raise BadInput("its signature is not that of a trusted key: it is another key's, or the artifact was altered")


def sign_order(order: Order, key: SigningKey) -> bytes:
    body = msgspec.json.encode(order)
    return key.sign(_ORDER_LABEL + body).signature + body


def check_order(payload: bytes, trusted_keys: Iterable[str]) -> Order:
    signature, body = payload[: len(UNSIGNED)], payload[len(UNSIGNED) :]
    if len(payload) > LARGEST_ORDER or not _verifies(_ORDER_LABEL + body, signature, trusted_keys):
        raise BadInput("neither an artifact nor an order signed by a trusted key")
    try:
        return msgspec.json.decode(body, type=Order)
    except msgspec.DecodeError as error:
        raise BadInput(f"this release does not understand the order: {error}") from error


def _signed_part(envelope: Envelope) -> bytes:
    return b"sceneshift artifact\0" + struct.pack("<IQ", envelope.format, envelope.serial) + envelope.digest


def _verifies(message: bytes, signature: bytes, trusted_keys: Iterable[str]) -> bool:
    for text in trusted_keys:
        try:
            VerifyKey(bytes.fromhex(text.strip().removeprefix(PUBLIC_KEY_PREFIX))).verify(message, signature)
        except CryptoError:
            continue
        return True
    return False
