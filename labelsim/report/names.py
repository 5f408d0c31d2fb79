"""Settings and methods as people say them. The words are in `names.toml`."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from labelsim.report.numerals import share

NAMES = tomllib.loads(files("labelsim.report").joinpath("names.toml").read_text(encoding="utf-8"))
_WORD = re.compile(r"(?!(true|false|inf|nan)$)[a-z][\w-]*")
_METHOD_KEYS = ("labels.methods", "active.method")
_BLOCKS = {"0": "the first block", "1": "the second block", "2": "the third block"}
"""Keys count blocks from 0, so "block 1" would seem to be the second."""


def title(key: str) -> str:
    """`gold.prevalence` is the "share of gold that is positive"."""
    entry, where = _entry(key)
    return entry["title"] + where


def keyed(key: str) -> str:
    """The title, and the key for those who edit files."""
    return f"{title(key)} ({key})"


def value_name(key: str, value: Any) -> str:
    """For a cell or a tick under the key's title."""
    entry, _ = _entry(key)
    if isinstance(value, list) and any(isinstance(one, dict) for one in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        return described({f"{key}.{name}": inner for name, inner in value.items()}) or "the usual"
    if isinstance(value, list):
        return ", ".join(value_name(key, one) for one in value) or "none"
    if key in _METHOD_KEYS:
        return method_name(value)
    if isinstance(value, bool | str):
        return entry.get("values", {}).get(_spelling(value), _spelling(value))
    if isinstance(value, int | float):
        is_share = entry.get("percent") or entry["title"].startswith("share")
        return share(value) if is_share else f"{value:,.15g}"
    return "unset" if value is None else _spelling(value)


def phrase(key: str, value: Any) -> str:
    """What can follow "with", such as "gold that is 40% positive"."""
    entry, where = _entry(key)
    if value and all(isinstance(one, dict) for one in (value if type(value) is list else [value])):
        return value_name(key, value)
    if key in _METHOD_KEYS:
        return f"labels by the {value_name(key, value)}"
    usual = entry.get("phrase", f"{entry['title']} at {{}}").replace("{}", value_name(key, value))
    return entry.get("values", {}).get(_spelling(value), usual) + where


def described(settings: Mapping[str, Any]) -> str:
    return joined(phrase(key, value) for key, value in settings.items())


def assignments(settings: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them, where a plain word needs no quotes."""
    return [
        f"{key}={value if isinstance(value, str) and _WORD.fullmatch(value) else _toml(value)}"
        for key, value in settings.items()
    ]


def method_name(method: str) -> str:
    """A plug-in has only the name that it was registered under."""
    return NAMES["methods"].get(method, method)


def keyed_method(method: str) -> str:
    return f"{method_name(method)} ({method})" if method in NAMES["methods"] else method


def explained(methods: Iterable[str]) -> list[str]:
    known = NAMES["explained"]
    return [f"The {keyed_method(one)} {known[one]}." for one in methods if one in known]


def joined(phrases: Iterable[str]) -> str:
    *most, last = [*phrases] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _entry(key: str) -> tuple[dict[str, Any], str]:
    """A key's words, and those that say which group or block it belongs to."""
    where = ""
    match key.split("."):
        case ["crowd", group]:
            section, name, where = "top", "crowd", f" {group!r}" * (group != "people")
        case ["crowd", group, name, *_]:
            section, where = "crowd", f" in the group {group!r}" * (group != "people")
        case ["contest", "blocks", number, name, *_] if number.isdigit():
            section, where = "blocks", f" in {_BLOCKS.get(number, f'block {int(number) + 1}')}"
        case [section, name, *inner]:
            where = f" ({'.'.join(inner)})" if inner else ""
        case _:
            section, name = "top", key
    entry = NAMES.get(section, {}).get(name, name.replace("_", " "))
    return {"title": entry} if isinstance(entry, str) else entry, where


def _spelling(value: Any) -> str:
    return value if isinstance(value, str) else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_toml(key)}={_toml(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
