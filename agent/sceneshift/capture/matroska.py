"""Just enough of Matroska to give FFmpeg packets one by one. With no container, it waits for each one's successor."""

from sceneshift.values import Size

CODECS = {b"h264": b"V_MPEG4/ISO/AVC", b"hevc": b"V_MPEGH/ISO/HEVC"}  # by OpenCV's name
TICK_MILLISECONDS = 40  # a packet's time is only its number

_ENDLESS_SEGMENT = bytes.fromhex("18538067 ff")


def header(codec: bytes, size: Size) -> bytes:
    document = _element("1a45dfa3", _element("4282", b"matroska"))
    info = _element("1549a966", _number("2ad7b1", 1_000_000))  # times are in milliseconds
    track = [
        _number("d7", 1),  # its number
        _number("83", 1),  # video
        _number("23e383", TICK_MILLISECONDS * 1_000_000),  # stated, so that FFmpeg does not wait to measure it
        _element("86", CODECS[codec]),
        _element("e0", _number("b0", size[0]), _number("ba", size[1])),
    ]
    return document + _ENDLESS_SEGMENT + info + _element("1654ae6b", _element("ae", *track))


def cluster(number: int, packet: bytes, *, is_key: bool) -> bytes:
    block = _element("a3", bytes([0x81, 0, 0, 0x80 * is_key]), packet)
    return _element("1f43b675", _number("e7", number * TICK_MILLISECONDS), block)


def _element(name: str, *parts: bytes) -> bytes:
    return b"".join([bytes.fromhex(name), (1 << 56 | sum(map(len, parts))).to_bytes(8, "big"), *parts])


def _number(name: str, value: int) -> bytes:
    return _element(name, value.to_bytes(8, "big"))
