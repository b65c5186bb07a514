"""The public interface as flat names, so that one release's can be set against another's."""

import argparse
import importlib

import msgspec
from msgspec import inspect


def command_arguments(program, commands, add_common=lambda _: None):
    """By `program command --flag`, or by a positional's place: how many values it takes, and which."""
    found = {}
    for name, (module, _) in commands.items():
        parser = argparse.ArgumentParser()
        importlib.import_module(module).configure(parser)
        add_common(parser)
        positionals = [action for action in parser._actions if not action.option_strings]
        for action in parser._actions:
            for spelling in action.option_strings or [f"#{positionals.index(action) + 1}"]:
                required = action.required and action.nargs not in ("*", "?")
                found[f"{program} {name} {spelling}"] = [action.nargs, required, sorted(action.choices or ())]
    return found


def config_defaults(config):
    """By dotted key. A table, or a key with no default, has None."""

    def walk(kind, table):
        if isinstance(kind, inspect.StructType):
            for field in kind.fields:
                plain = isinstance(field.default, str | int | float | tuple)
                yield (
                    table + field.encode_name,
                    msgspec.json.decode(msgspec.json.encode(field.default)) if plain else None,
                )
                yield from walk(field.type, f"{table}{field.encode_name}.")
        elif isinstance(kind, inspect.CollectionType):
            yield from walk(kind.item_type, table)

    return dict(walk(inspect.type_info(config), ""))


def message_fields(node, place):
    """By dotted name: a field's JSON types, and whether it is always there."""
    found = {}
    if isinstance(node, list):
        for item in node:
            found |= message_fields(item, place)
    elif isinstance(node, dict):
        if "then" in node:
            kind = node["if"]["properties"]["type"]["const"]
            return message_fields(node["then"], f"{place}[{kind}]")
        for name, field in node.get("properties", {}).items():
            found[f"{place}.{name}"] = [field.get("type", field.get("const")), name in node.get("required", ())]
            found |= message_fields(field, f"{place}.{name}")
        for key in ("items", "additionalProperties", "allOf", "$defs"):
            inner = node.get(key)
            found |= message_fields(list(inner.values()) if key == "$defs" and inner else inner, place)
    return found
