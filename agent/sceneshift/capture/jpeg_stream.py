"""Cuts JPEG frames out of a stream of bytes."""

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"


def cut_frame(buffer: bytearray) -> bytearray | None:
    """Takes the first whole frame out of `buffer`, with all before it: a library's log, or a frame cut short."""
    while (start := buffer.find(_START)) >= 0:
        del buffer[:start]
        body = _after_metadata(buffer)
        if (end := buffer.find(_END, body)) < 0:
            return None
        if (following := buffer.find(_START, body, end)) < 0:
            jpeg = buffer[: end + len(_END)]
            del buffer[: len(jpeg)]
            return jpeg
        del buffer[:following]
    del buffer[: -len(_START)]
    return None


def _after_metadata(buffer: bytearray) -> int:
    """An Exif segment may hold a thumbnail, which has a start and an end of its own."""
    at = 2
    while at + 4 <= len(buffer) and buffer[at] == 0xFF and 0xE0 <= buffer[at + 1] <= 0xEF:
        at += 2 + int.from_bytes(buffer[at + 2 : at + 4], "big")
    return at
