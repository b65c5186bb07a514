"""Answers a signed `pull` order on `clips`, in libsodium's sealed boxes, which only the requester can open."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Literal

import msgspec
from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from sceneshift.errors import BadInput
from sceneshift.fleet.clips.settings import LARGEST_CLIP, MOST_CLIPS
from sceneshift.fleet.clips.store import ClipName, ClipStore
from sceneshift.fleet.pieces import PIECE_BYTES, PIECES_IN_FLIGHT, Manifest, Piece
from sceneshift.fleet.remote import RemoteCommands
from sceneshift.mqtt.link import Link

TOPIC = "clips"

_Index = Annotated[int, msgspec.Meta(ge=0, le=LARGEST_CLIP // PIECE_BYTES)]


class PullOrder(msgspec.Struct, frozen=True, kw_only=True):
    """With no `clip` it asks for the list, and with no `pieces` for that clip's manifest."""

    command: Literal["pull"] = "pull"
    device: str
    recipient: Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]  # an X25519 key, new for each `pull`
    challenge: str  # the device's, so that an order is good for nothing after a restart
    step: int  # rises from order to order
    clip: str | None = None
    pieces: Annotated[tuple[_Index, ...], msgspec.Meta(max_length=PIECES_IN_FLIGHT)] = ()


class Challenge(msgspec.Struct, frozen=True, tag="challenge"):
    challenge: Annotated[str, msgspec.Meta(max_length=64)]


class Listing(msgspec.Struct, frozen=True, tag="listing"):
    """Also the answer for a clip that is no longer there."""

    sizes: Annotated[dict[ClipName, int], msgspec.Meta(max_length=MOST_CLIPS)]


class ClipManifest(msgspec.Struct, frozen=True, tag="manifest"):
    pieces: Manifest


class ClipPiece(msgspec.Struct, frozen=True, tag="piece"):
    content: bytes


Reply = Challenge | Listing | ClipManifest | ClipPiece


def seal(reply: Reply, step: int, recipient: bytes) -> bytes:
    try:
        return SealedBox(PublicKey(recipient)).encrypt(msgspec.msgpack.encode((step, reply)))
    except CryptoError:
        raise BadInput("nothing can be encrypted to that recipient's key") from None


def unseal(payload: bytes, key: PrivateKey) -> tuple[int, Reply] | None:
    """The step that is answered, and the reply. None for what is another's, or damaged."""
    with contextlib.suppress(CryptoError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.msgpack.decode(SealedBox(key).decrypt(payload), type=tuple[int, Reply])
    return None


def lend_clips(store: ClipStore | None, remote: RemoteCommands, link: Link) -> None:
    remote.obey("pull", PullOrder, ClipLender(store, partial(link.publish_in_order, link.topic(TOPIC))).lend)


class ClipLender:
    """A pull writes nothing to the card, and needs no clock."""

    def __init__(self, store: ClipStore | None, send: Callable[[bytes], None]) -> None:
        """There is a store only with the owner's consent."""
        self._store, self._send = store, send
        self._challenge = secrets.token_hex(16)
        self._steps: dict[bytes, int] = {}  # the highest for each recipient

    def lend(self, order: PullOrder) -> None:
        if self._store is None:
            raise BadInput("the device keeps no clips: that takes its owner's consent, `enabled = true` under [clips]")
        for reply in self._replies(order, self._store):
            self._send(seal(reply, order.step, order.recipient))

    def _replies(self, order: PullOrder, store: ClipStore) -> Iterator[Reply]:
        if order.challenge != self._challenge:
            yield Challenge(self._challenge)
            return
        if order.step <= self._steps.get(order.recipient, 0):
            raise BadInput("replayed: this order has been answered")
        self._steps[order.recipient] = order.step
        sizes = {clip.name: clip.size for clip in store.clips}
        if order.clip in sizes:
            with contextlib.suppress(FileNotFoundError), (store.folder / order.clip).open("rb") as file:
                if not order.pieces:
                    yield ClipManifest(tuple(map(Piece.of, iter(lambda: file.read(PIECE_BYTES), b""))))
                for index in order.pieces:
                    file.seek(index * PIECE_BYTES)
                    yield ClipPiece(file.read(PIECE_BYTES))
                return
        yield Listing({name: size for name, size in sizes.items() if (store.folder / name).exists()})
