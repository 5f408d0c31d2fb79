"""A twin's scenario file, signed so that a later fit replaces it only if nobody has edited it."""

from hashlib import sha256
from pathlib import Path

from labelsim.logs.errors import InputError
from labelsim.logs.files import write_text
from labelsim.scenarios.files import MAX_BYTES, scenario_text
from labelsim.scenarios.schema import Scenario


def save(scenario: Scenario, path: Path) -> None:
    refuse_to_replace(path)
    text = scenario_text(scenario)
    write_text(f"{_signature(text)}\n{text}", path)


def refuse_to_replace(path: Path) -> None:
    """Allow a new or empty file, or an unedited output of `save`."""
    if not path.exists():
        return
    if path.is_file() and path.stat().st_size <= MAX_BYTES:
        text = path.read_text(encoding="utf-8", errors="replace")
        first, _, rest = text.partition("\n")
        if not text or first == _signature(rest):
            return
    raise InputError(
        f"--out {path} exists, and is not an unedited output of this command. "
        "Name a new file, or remove that one."
    )


def _signature(text: str) -> str:
    return f"# Written by labelsim fit ({sha256(text.encode()).hexdigest()[:16]})."
