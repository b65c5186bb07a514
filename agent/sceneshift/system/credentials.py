"""Secrets kept in files of their own."""

import os
from pathlib import Path

from sceneshift.errors import BadInput


def secret_path(name: str) -> Path:
    """A systemd credential stands in for the file of the same name, which only root then needs to read."""
    path, credentials = Path(name), os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(credentials, path.name) if credentials and Path(credentials, path.name).is_file() else path


def read_password(name: str) -> str:
    try:
        password = secret_path(name).read_text("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise BadInput(f"{name}: a password file must be UTF-8 text") from None
    if not password or "\n" in password:
        raise BadInput(f"{name}: a password file must hold one line, the password")
    return password
