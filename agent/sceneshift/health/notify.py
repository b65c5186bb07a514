"""systemd's notification protocol: readiness, a line of status, and the watchdog."""

import contextlib
import os
import socket


def under_systemd() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(*assignments: str) -> None:
    """Does nothing outside systemd, and never blocks."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
            abstract = address.startswith("@")
            message = "\n".join(assignments).encode(errors="replace")
            channel.sendto(message, socket.MSG_DONTWAIT, f"\0{address[1:]}" if abstract else address)
