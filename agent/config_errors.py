"""Turns msgspec's complaints about a config into one line that names the key and suggests the nearest valid one."""

import difflib
import re
from collections.abc import Iterator

import msgspec
from msgspec import inspect

_COMPLAINT = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$\.?(?P<place>.*)`)?", re.DOTALL)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_TOML_WORDS = {"`object`": "a table", "`array`": "a list", "`str`": "text in quotes", "`bool`": "true or false"}
_TOML_WORDS |= {"`int`": "a whole number", "`float`": "a number", "Expected": "expected", "Object missing": "lacks the"}


def describe_error(error: msgspec.ValidationError, schema: type) -> str:
    complaint = _COMPLAINT.fullmatch(str(error))
    assert complaint
    cause, place = complaint["cause"].replace(" | null", ""), complaint["place"] or ""
    keys = dict(_keys(inspect.type_info(schema), ""))
    table = re.sub(r"\[.*?\]", "", place)
    if unknown := _UNKNOWN.fullmatch(cause):
        return f"unknown key `{_dotted(place, unknown[1])}`; {_suggestion(unknown[1], table, list(keys))}"
    if cause.startswith("Invalid enum value") and isinstance(kind := keys.get(table), inspect.LiteralType):
        cause = f"expected one of {', '.join(map(repr, kind.values))}"
    for jargon, words in _TOML_WORDS.items():
        cause = cause.replace(jargon, words)
    return f"`{place}`: {cause}" if place else cause


def _suggestion(name: str, table: str, keys: list[str]) -> str:
    def likeness(key: str) -> float:
        home, _, last = key.rpartition(".")
        ratios = (difflib.SequenceMatcher(None, name.lower(), form).ratio() for form in (last, key))
        return max(ratios) + 0.25 * (home == table)

    nearest = max(keys, key=likeness)
    home, _, last = nearest.rpartition(".")
    if home == table:
        return f"the nearest valid name is `{nearest}`"
    return f"the nearest valid name is `{last}`, which belongs {f'under [{home}]' if home else 'above the first table'}"


def _keys(kind: inspect.Type, table: str) -> Iterator[tuple[str, inspect.Type]]:
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield _dotted(table, field.encode_name), field.type
            yield from _keys(field.type, _dotted(table, field.encode_name))
    elif isinstance(kind, inspect.UnionType):
        for member in kind.types:
            yield from _keys(member, table)
    elif isinstance(kind, inspect.CollectionType):
        yield from _keys(kind.item_type, table)
    elif isinstance(kind, inspect.DictType):
        yield from _keys(kind.value_type, table)
    elif isinstance(kind, inspect.Metadata):
        yield from _keys(kind.type, table)


def _dotted(table: str, name: str) -> str:
    return f"{table}.{name}" if table else name
