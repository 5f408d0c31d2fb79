"""Finished contests, kept on disk so that an interrupted run can go on and memory stays flat."""

import hashlib
import inspect
import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from labelsim.scenarios.files import input_paths
from labelsim.scenarios.schema import Scenario
from labelsim.study import plugins
from labelsim.study.measuring import Measured, measure

_SAVE_EVERY_SECONDS = 0.5


def packed_measurement(scenario: Scenario, replicate: int) -> bytes:
    return zlib.compress(json.dumps(measure(scenario, replicate)).encode(), 1)


def input_files(scenario: Scenario) -> list[Path]:
    """Every file that a contest of this arm reads."""
    files = [path for path in input_paths(scenario).values() if path.is_file()]
    if scenario.tasks.images is not None:
        from labelsim.study.images import image_files

        files += image_files(scenario)
    return files


def fingerprints(arms: list[Scenario]) -> list[str]:
    """For each arm, a digest of all that decides its numbers: settings, files and code."""
    code = [version("labelsim")]
    for members in plugins.registered().values():
        for member in members.values():
            with suppress(OSError, TypeError):  # not every object has source to show
                code.append(inspect.getsource(member))
    digests: dict[Path, str] = {}
    prints = []
    for arm in arms:
        files = input_files(arm)
        for file in set(files) - digests.keys():
            with file.open("rb") as content:
                digests[file] = hashlib.file_digest(content, "sha256").hexdigest()
        settings = arm.model_dump_json(exclude={"name", "replicates"})
        everything = json.dumps([code, settings, [(str(file), digests[file]) for file in files]])
        prints.append(hashlib.sha256(everything.encode()).hexdigest()[:32])
    return prints


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._saved = time.monotonic()
        database.execute(
            "CREATE TABLE IF NOT EXISTS contests "
            "(arm TEXT, replicate INTEGER, measured BLOB, PRIMARY KEY (arm, replicate))"
        )

    def finished(self, arm: str) -> set[int]:
        rows = self._database.execute("SELECT replicate FROM contests WHERE arm = ?", [arm])
        return {replicate for (replicate,) in rows}

    def add(self, arm: str, replicate: int, packed: bytes) -> None:
        self._database.execute("REPLACE INTO contests VALUES (?, ?, ?)", [arm, replicate, packed])
        if time.monotonic() - self._saved > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        self._database.commit()
        self._saved = time.monotonic()

    def read(self, arm: str, replicates: int) -> Iterator[Measured]:
        """In replicate order. Records come back as plain lists, which unpack alike."""
        query = "SELECT measured FROM contests WHERE arm = ? AND replicate < ? ORDER BY replicate"
        for (packed,) in self._database.execute(query, [arm, replicates]):
            yield Measured(*json.loads(zlib.decompress(packed)))


@contextmanager
def open_journal(path: Path | None) -> Iterator[Journal]:
    """Without a path, SQLite keeps the journal in a temporary file of its own."""
    try:
        with closing(sqlite3.connect(path or "")) as database:
            journal = Journal(database)
            try:
                yield journal
            finally:
                journal.save()
    except sqlite3.DatabaseError as fault:
        raise OSError(
            f"could not keep progress in {path or 'the temporary folder'}: {fault}. Free some "
            "space and run the same command to continue, or delete that file to start again"
        ) from None
