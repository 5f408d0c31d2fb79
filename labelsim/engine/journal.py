"""Finished contests, kept on disk so that an interrupted run can go on and memory stays flat."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from labelsim.engine.orders import is_whole

_SAVE_EVERY_SECONDS = 0.5


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._saved = time.monotonic()
        database.execute(
            "CREATE TABLE IF NOT EXISTS contests "
            "(arm TEXT, replicate INTEGER, measured BLOB, PRIMARY KEY (arm, replicate))"
        )

    def finished(self, arm: str) -> set[int]:
        """A damaged record does not count, so its contest is played again."""
        query = "SELECT replicate, measured FROM contests WHERE arm = ?"
        return {
            number for number, packed in self._database.execute(query, [arm]) if is_whole(packed)
        }

    def add(self, arm: str, replicate: int, packed: bytes) -> None:
        self._database.execute("REPLACE INTO contests VALUES (?, ?, ?)", [arm, replicate, packed])
        if time.monotonic() - self._saved > _SAVE_EVERY_SECONDS:
            self.save()

    def forget(self) -> None:
        self._database.execute("DELETE FROM contests")

    def save(self) -> None:
        self._database.commit()
        self._saved = time.monotonic()

    def read(self, arm: str, replicates: range) -> Iterator[bytes]:
        """In replicate order."""
        query = (
            "SELECT measured FROM contests WHERE arm = ? AND replicate >= ? AND replicate < ? "
            "ORDER BY replicate"
        )
        for (packed,) in self._database.execute(query, [arm, replicates.start, replicates.stop]):
            yield packed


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
