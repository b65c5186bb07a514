"""Turns msgspec's complaints about a config into one line that names the key and suggests a valid one."""

import difflib
import re
from collections.abc import Iterator

import msgspec
from msgspec import inspect

_COMPLAINT = re.compile(r"(?P<cause>.*?)(?: - at (?:`key` in )?`\$\.?(?P<place>.*)`)?", re.DOTALL)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_LEAST_LIKENESS = 0.8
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
    name = re.sub(r"[-. ]", "_", name.lower())
    places = [key.rpartition(".")[::2] for key in keys]
    own = [last for home, last in places if home == table]
    likeness = {last: _likeness(name, last) for last in own}
    near = [last for last in own if likeness[last] >= _LEAST_LIKENESS]
    # A key strays into a table from above it, or lacks its table's heading. One of another table is another matter.
    elsewhere = [(home, last) for home, last in places if home != table and "" in (home, table)]
    misplaced = [(home, last) for home, last in elsewhere if name in (last, f"{home}_{last}")]
    # A camera's table repeats many keys, whose first home is the one to name.
    misplaced = [place for place in misplaced if not place[0].startswith("cameras")] or misplaced
    if len(misplaced) == 1 and name not in own:
        home, last = misplaced[0]
        where = _where(home)
        return f"the nearest valid name is `{last}`, which belongs {where}"
    if near:
        return f"the nearest valid name is `{_dotted(table, max(near, key=likeness.__getitem__))}`"
    return f"the valid names {_where(table)} are {', '.join(sorted(own))}"


def _where(table: str) -> str:
    if table == "cameras":
        return "under [[cameras]]"
    return f"under [{table}]" if table else "above the first table"


def _likeness(name: str, key: str) -> float:
    """Swapped letters and a missing last word are near, however much of a short name they change."""
    ratio = difflib.SequenceMatcher(None, name, key).ratio()
    slip = sorted(name) == sorted(key) or key.startswith(f"{name}_")
    return max(ratio, _LEAST_LIKENESS) if slip else ratio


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
