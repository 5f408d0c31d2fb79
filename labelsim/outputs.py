"""The one way that labelsim knows its own outputs, so that it replaces no other file unasked.

A manifest in `.labelsim/`, beside the outputs, lists their digests and the command that wrote them.
It travels with them to another machine.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from labelsim.logs.errors import InputError
from labelsim.logs.files import TABLE_SUFFIXES, file_digest, write_text

PRIVATE = ".labelsim"
_ELSEWHERE = "Name a new file or folder"

Files = set[tuple[str, str]]
"""Each file's path within a folder, and its digest."""


@dataclass(frozen=True)
class Manifest:
    folder: Path
    name: str
    command: str

    @classmethod
    def of_file(cls, command: str, path: Path) -> "Manifest":
        return cls(path.parent, f"files/{path.name}", command)

    def read(self) -> tuple[str, Files]:
        """The command that wrote here, and those of its files that are still here."""
        try:
            manifest = json.loads((self.folder / PRIVATE / self.name).read_text(encoding="utf-8"))
            listed = {(name, digest) for name, digest in manifest["files"] if self._is_file(name)}
            return manifest["command"], listed
        except (OSError, ValueError, KeyError, TypeError):  # missing or damaged: nothing is ours
            return self.command, set()

    def write(self, files: Files) -> None:
        manifest = {"format": 1, "command": self.command, "files": sorted(files)}
        write_text(json.dumps(manifest), self.folder / PRIVATE / self.name)

    def own(self) -> Files:
        """The files that this command wrote and nobody has edited."""
        command, listed = self.read()
        unedited = {file for file in listed if file_digest(self.folder / file[0]) == file[1]}
        return unedited if command == self.command else set()

    def refuse_foreign(self, names: Iterable[str], force: bool, inputs: Iterable[Path]) -> None:
        """Allow new, empty and own files; with `force`, any plain file but the `inputs`."""
        for name in sorted(set(names) - {name for name, _ in self.own()}):
            path = self.folder / name
            free = not (path.exists() or path.is_symlink() or path.parent.is_file())
            if free and self._inside(name):
                continue
            if not self._is_file(name):
                raise InputError(
                    f"Cannot write {path}: a folder, link or file is in its way. {_ELSEWHERE}."
                )
            if any(given.exists() and path.samefile(given) for given in inputs):
                raise InputError(f"{path} is an input of this command. {_ELSEWHERE}.")
            if path.stat().st_size and not force:
                raise InputError(
                    f"{path} exists, and is not an earlier, unedited output of this command. "
                    f"{_ELSEWHERE}, or replace it with --force."
                )

    def _inside(self, name: str) -> bool:
        return (self.folder / name).parent.resolve().is_relative_to(self.folder.resolve())

    def _is_file(self, name: str) -> bool:
        path = self.folder / name
        return self._inside(name) and path.is_file() and not path.is_symlink()


def check_outputs(
    command: str,
    inputs: Iterable[Path],
    *,
    tables: Iterable[Path | None] = (),
    pages: Iterable[Path | None] = (),
    others: Iterable[Path] = (),
    force: bool = False,
) -> None:
    """Check the single files that a command will write, before it starts."""
    inputs = list(inputs)
    taken = {path.resolve() for path in inputs}
    for paths, suffixes in ((tables, TABLE_SUFFIXES), (pages, (".html", ".htm")), (others, ())):
        for path in filter(None, paths):
            if path.resolve() in taken:
                raise InputError(f"{path} is also another file of this command. Name a new file.")
            Manifest.of_file(command, path).refuse_foreign([path.name], force, inputs)
            if suffixes and path.suffix.lower() not in (*suffixes, ".txt", ""):
                raise InputError(f"Cannot write {path}. End its name with {' or '.join(suffixes)}.")
            taken.add(path.resolve())


def record_output(command: str, path: Path) -> None:
    """Note that a single file, as it now is, is this command's own."""
    with suppress(OSError):  # without a record, replacing the file merely takes --force
        Manifest.of_file(command, path).write({(path.name, file_digest(path))})


@contextmanager
def output_folder(
    path: str | Path,
    command: str,
    will_write: Iterable[str] = (),
    *,
    force: bool = False,
    inputs: Iterable[Path] = (),
) -> Iterator[Path]:
    """Lock a folder and yield an empty one, whose files move into it if the block succeeds.

    Earlier outputs and `will_write` are checked before the work starts, and all files at its end.
    """
    folder, inputs = Path(path), list(inputs)
    if folder.is_file():
        raise InputError(f"{path} is a file; give a folder for the results")
    manifest = Manifest(folder, "files.json", command)
    earlier_command, earlier_files = manifest.read()
    if earlier_files and earlier_command != command and not force:
        raise InputError(
            f"{path} holds the results of `labelsim {earlier_command}`; choose another folder, or "
            "write over them with --force"
        )
    earlier_names = [name for name, _ in earlier_files if not force]
    manifest.refuse_foreign([*will_write, *earlier_names], force, inputs)
    staging = folder / PRIVATE / "staging"
    staging.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / PRIVATE / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {path}; wait, or choose another folder"
        ) from None
    with lock:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            _publish(staging, manifest, force, inputs)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _publish(staging: Path, manifest: Manifest, force: bool, inputs: list[Path]) -> None:
    staged = {
        (file.relative_to(staging).as_posix(), file_digest(file))
        for file in staging.rglob("*")
        if file.is_file()
    }
    manifest.refuse_foreign((name for name, _ in staged), force, inputs)
    earlier = manifest.own()
    manifest.write(earlier | staged)
    # Earlier results go first, so that an interruption cannot leave two runs mixed.
    for name, _ in earlier:
        (manifest.folder / name).unlink()
    for name, _ in staged:
        (manifest.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(manifest.folder / name)
    manifest.write(staged)
