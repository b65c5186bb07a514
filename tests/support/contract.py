"""Checks messages against the shipped schemas, and more strictly: a field that no schema describes is an error."""

import functools
import json

from jsonschema import Draft202012Validator

from sceneshift.fleet.overview import read_payload
from tests.support.programs import ROOT

SCHEMAS = ROOT / "agent/sceneshift/protocol/schemas"


def schema(name):
    return json.loads((SCHEMAS / f"{name}.json").read_text("utf-8"))


def _closed(node):
    if isinstance(node, list):
        return [_closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    closed = {key: _closed(value) for key, value in node.items()}
    if "then" in closed:
        del closed["then"]["unevaluatedProperties"]  # it adds to its parent, which is closed as a whole
    if "required" in closed:
        closed["unevaluatedProperties"] = False
    if "examples" in closed:
        closed["enum"] = closed["examples"]
    return closed


@functools.cache
def _validator(name):
    return Draft202012Validator(_closed(schema(name)))


def checked(name, message):
    _validator(name).validate(message)
    return message


def heard(subscriber, name):
    """The checked contents of a topic, such as `events` or `zones/hall`, in either encoding. None is an empty one."""
    kind = {"zones": "zone", "lines": "line", "areas": "area"}.get(name.partition("/")[0], name)
    contents = [read_payload(name, payload) for payload in subscriber.payloads(name)]
    return [None if content is None else checked(kind, content) for content in contents]
