"""Run a benchmark on one thread, keep what it prints, and rewrite docs/validation.md.

    python benchmarks/record.py NAME [its arguments]
    python benchmarks/record.py labelsim COMMAND [its arguments]
    python benchmarks/record.py --all [--data FOLDER]
    python benchmarks/record.py --page

Each set of arguments has a record of its own in benchmarks/results/. --all repeats every record,
and runs the benchmarks that have none. --page only rewrites the page from the records and the text
in benchmarks/validation.md.in, which also settles a merge conflict in it.
"""

import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
RESULTS = HERE / "results"
TEXT = HERE / "validation.md.in"
PAGE = ROOT / "docs/validation.md"

FOLDER_OPTIONS = ("--data", "--tables")
NOT_BENCHMARKS = ("record", "r_tables")
LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "simpy", "torch")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Record(NamedTuple):
    """A file of three parts: the command, the machine, and after a blank line the output."""

    command: str
    machine: str
    output: str

    @classmethod
    def read(cls, path: Path) -> "Record":
        command, machine, _, output = path.read_text(encoding="utf-8").split("\n", 3)
        return cls(command, machine, output)

    @property
    def words(self) -> list[str]:
        """The name and arguments that make this record again."""
        first, *rest = shlex.split(self.command)
        return [first, *rest] if first == "labelsim" else [Path(rest[0]).stem, *rest[1:]]


def records() -> list[Record]:
    return [Record.read(path) for path in sorted(RESULTS.glob("*.txt"), key=lambda p: p.stem)]


def benchmarks() -> list[str]:
    scripts = [path for path in HERE.glob("*.py") if "__main__" in path.read_text(encoding="utf-8")]
    return sorted(path.stem for path in scripts if path.stem not in NOT_BENCHMARKS)


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    parts = [f"{os.cpu_count()} cores of {processor}", f"Python {platform.python_version()}"]
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            parts.append(f"{library} {metadata.version(library)}")
    return ", ".join(parts)


def record(name: str, *arguments: str) -> Path:
    """Run one benchmark or labelsim command. If it fails, its earlier record stands."""
    if name == "labelsim":
        program, shown = [str(Path(sys.executable).with_name(name))], [name]
    elif name in benchmarks():
        program = [sys.executable, str(HERE / f"{name}.py")]
        shown = ["python", f"benchmarks/{name}.py"]
    else:
        sys.exit(f"no benchmark is called {name}; there are {', '.join(benchmarks())}")
    public, folders = [], []
    for before, word in pairwise(["", *arguments]):
        if before in FOLDER_OPTIONS:
            folders.append(str(Path(word).resolve()))
        elif re.search(r"(^|=)/", word):
            sys.exit(f"{word} names a path on this machine; give data as --data FOLDER")
        program.append(folders[-1] if before in FOLDER_OPTIONS else word)
        public.append("FOLDER" if before in FOLDER_OPTIONS else word)

    output = printed_by(program)
    for folder in folders:
        output = output.replace(folder, "FOLDER")
    output = output.replace(f"{ROOT}/", "")
    stem = re.sub(r"[^\w.]+", "-", " ".join([name, *public]).replace("--data FOLDER", "data"))
    path = RESULTS / f"{stem[:200]}.txt"
    RESULTS.mkdir(exist_ok=True)
    path.write_text(f"{shlex.join(shown + public)}\n{machine()}\n\n{output}\n", encoding="utf-8")
    return path


def printed_by(program: list[str]) -> str:
    """Run in an empty folder, so that no earlier run's journal can stand in for the work."""
    environment = os.environ | ONE_THREAD | {"PYTHONUNBUFFERED": "1", "COLUMNS": "100"}
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        with subprocess.Popen(
            program, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line.rstrip().replace(f"{folder}/", ""))
    if process.returncode or not any(lines):
        sys.exit("it failed or printed nothing, so nothing was recorded")
    return "\n".join(lines).strip("\n")


def record_all(data: str | None) -> None:
    runs = [one.words for one in records()]
    recorded = {words[0] for words in runs}
    runs += [[name, "--data", "FOLDER"] for name in benchmarks() if name not in recorded]
    for words in runs:
        if data is None and "FOLDER" in words:
            print(f"\n# {shlex.join(words)}: skipped, as it needs the data folder")
            continue
        print(f"\n# {shlex.join(words)}", flush=True)
        record(*(data if word == "FOLDER" else word for word in words))
        write_page()


def page() -> str:
    """The text, with each `{{ NAME }}` line replaced by the records whose command starts so."""
    unplaced = records()
    usual = Counter(one.machine for one in unplaced).most_common(1)
    usual_machine = usual[0][0] if usual else "none yet"

    def shown(one: Record) -> str:
        note = "" if one.machine == usual_machine else f"\n\nMeasured on {one.machine}."
        return f"```text\n$ {one.command}\n{one.output}```{note}"

    def fill(slot: re.Match[str]) -> str:
        if slot[1] == "machine":
            return usual_machine
        start = slot[1].split()
        own = [one for one in unplaced if one.words[: len(start)] == start]
        unplaced[:] = [one for one in unplaced if one not in own]
        return "\n\n".join(map(shown, own)) or "Not recorded."

    text = re.sub(r"\{\{ (.+?) \}\}", fill, TEXT.read_text(encoding="utf-8"))
    if unplaced:
        text += "\n## Other records\n\n" + "\n\n".join(map(shown, unplaced)) + "\n"
    return text


def write_page() -> None:
    PAGE.write_text(page(), encoding="utf-8")


def main() -> None:
    match sys.argv[1:]:
        case ["--all"]:
            record_all(None)
        case ["--all", "--data", data]:
            record_all(data)
        case ["--page"]:
            write_page()
        case [name, *arguments] if not name.startswith("-"):
            path = record(name, *arguments)
            write_page()
            print(f"\nWrote {path.relative_to(ROOT)} and {PAGE.relative_to(ROOT)}; commit both.")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
