"""A config's hash, and the passwords that must stay out of it."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

_LOGIN = re.compile(r"(://[^:/@]*):.+@", re.DOTALL)
# Cameras also take passwords in the path and the query.
_PARAMETER = re.compile(r"(pass(?:wd|word)?|pwd|pw|pas|token|secret|key|auth)=[^&;/]+", re.IGNORECASE)


def config_hash(keys: Mapping[str, Any]) -> str:
    """Of the keys as written, whatever their order. Devices that differ only in their name have the same one."""
    shared = {key: value for key, value in keys.items() if key != "device" and value != {}}
    return hashlib.sha256(json.dumps(_plain(shared), sort_keys=True).encode()).hexdigest()[:16]


def without_password(text: str) -> str:
    return _PARAMETER.sub(r"\1=", _LOGIN.sub(r"\1@", text)) if "://" in text else text


def _plain(value: object) -> object:
    """The hash is published, and would let a guess at a password be checked."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, str):
        return without_password(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
