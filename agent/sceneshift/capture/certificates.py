"""Checks an https camera's certificate."""

import os
import socket
import ssl
from urllib.parse import urlsplit

from sceneshift.capture.feeds import OPEN_SECONDS, CameraFault
from sceneshift.capture.settings import CameraSettings
from sceneshift.errors import BadInput
from sceneshift.system.credentials import secret_path

_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_DEBIAN_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def require_certificates(settings: CameraSettings) -> ssl.SSLContext:
    """Makes FFmpeg refuse any other authority from now on. OpenCV takes its options only from the environment."""
    system = ssl.get_default_verify_paths().cafile or _DEBIAN_AUTHORITIES
    authorities = str(secret_path(settings.ca_file)) if settings.ca_file else system
    try:
        context = ssl.create_default_context(cafile=authorities)
    except ssl.SSLError:
        raise BadInput(f"{authorities}: holds no certificate in PEM form") from None
    except OSError as error:
        raise BadInput(f"{authorities}: {error.strerror}") from error
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default, which cameras' own certificates fail
    escaped = "".join(f"\\{character}" if character in "\\';| " else character for character in authorities)
    os.environ[_OPTIONS] = "|".join(filter(None, [os.environ.get(_OPTIONS), f"tls_verify;1|ca_file;{escaped}"]))
    return context


def check_certificate(url: str, context: ssl.SSLContext) -> None:
    """FFmpeg gives no reason for a refusal, and only its newer releases compare the name, and never an IP address."""
    address = urlsplit(url)
    try:
        with socket.create_connection((address.hostname, address.port or 443), OPEN_SECONDS) as connection:
            context.wrap_socket(connection, server_hostname=address.hostname).close()
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.partition(",")[0]  # the rest repeats part of the address
        raise CameraFault(f"its certificate is refused ({reason}); check camera.ca_file and the host's name") from error
