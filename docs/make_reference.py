"""Write the scenario reference and the JSON Schema from the schema's own classes."""

import json
from pathlib import Path
from typing import Any

from labelsim.agents import ANNOTATORS
from labelsim.scenarios.schema import Scenario

DOCS = Path(__file__).parent
HEADINGS = {"crowd": "[crowd.NAME]", "blocks": "[[contest.blocks]]"}
OPENING = """# Scenario keys

Every key of a scenario file. [Scenario files](scenarios.md) explains how to write one.
`make reference` writes this page and the [JSON Schema](../scenario.schema.json) from the code.
"""


def model_schemas() -> dict[str, dict[str, Any]]:
    return {name: ANNOTATORS[name].Settings.model_json_schema() for name in ANNOTATORS.names()}


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    group = schema["$defs"]["Group"]
    for model in model_schemas().values():
        group["properties"] = model["properties"] | group["properties"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def reference() -> str:
    schema = Scenario.model_json_schema()
    sections = _sections("Top level", schema, schema["$defs"])
    by_keys: dict[str, list[str]] = {}
    for name, model in model_schemas().items():
        by_keys.setdefault(_table(model), []).append(f'`"{name}"`')
    sections += [
        f"## Groups with `model` = {', '.join(names)}\n\n{table}"
        for table, names in by_keys.items()
    ]
    return "\n".join([OPENING, *sections])


def _sections(heading: str, table: dict[str, Any], known: dict[str, Any]) -> list[str]:
    sections = [f"## {heading}\n\n{_table(table)}"]
    for key, field in table["properties"].items():
        if inner := _refers_to(field):
            sections += _sections(f"`{HEADINGS.get(key, f'[{key}]')}`", known[inner], known)
    return sections


def _refers_to(field: dict[str, Any]) -> str | None:
    for part in (
        field,
        *field.get("anyOf", ()),
        field.get("items"),
        field.get("additionalProperties"),
    ):
        if isinstance(part, dict) and "$ref" in part:
            return part["$ref"].rsplit("/", 1)[1]
    return None


def _table(table: dict[str, Any]) -> str:
    rows = [
        _line(table["description"]),
        "",
        "| key | default | takes | meaning |",
        "|---|---|---|---|",
    ]
    for key, field in table["properties"].items():
        if not _refers_to(field):
            default = field.get("default")
            shown = (
                "required"
                if "default" not in field
                else "unset"
                if default is None
                else f"`{json.dumps(default)}`"
            )
            rows.append(f"| `{key}` | {shown} | {_takes(field)} | {_line(field['description'])} |")
    return "\n".join(rows) + "\n"


def _takes(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(_takes(one) for one in field["anyOf"] if one.get("type") != "null")
    if "enum" in field or "const" in field:
        return ", ".join(
            f"`{json.dumps(value)}`" for value in field.get("enum") or [field["const"]]
        )
    words = {"string": "text", "object": "table", "array": "list", "boolean": "true or false"}
    bounds = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    limits = [
        f"{sign} {field[name]:,.10g}"
        for name, sign in bounds.items()
        if field.get(name, 1e12) < 1e12
    ]
    return " ".join([words.get(field["type"], field["type"]), *limits])


def _line(text: str) -> str:
    return " ".join(text.split())


def pages() -> dict[Path, str]:
    return {
        DOCS / "reference/keys.md": reference(),
        DOCS / "scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
