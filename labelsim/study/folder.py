"""An output folder: one writer at a time, and no file replaced that is not labelsim's own."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from labelsim.logs.errors import InputError
from labelsim.logs.files import write_text

PRIVATE = ".labelsim"


class Folder:
    """Results are written into `staging`, and take their places only once all are complete."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = path / PRIVATE
        self.staging = self.private / "staging"
        self._manifest = self.private / "files.json"

    def own_files(self) -> set[str]:
        """Those in the manifest, which cannot lead outside the folder."""
        if not self._manifest.exists():
            return set()
        try:
            names = json.loads(self._manifest.read_text(encoding="utf-8"))["files"]
            return {name for name in names if self._inside(name)}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self._manifest} is damaged; choose another output folder") from None

    def _inside(self, name: str) -> bool:
        return (self.path / name).parent.resolve().is_relative_to(self.path.resolve())

    def refuse_foreign(self, names: Iterable[str]) -> None:
        own = self.own_files()
        for name in names:
            target = self.path / name
            taken = target.exists() or target.is_symlink() or target.parent.is_file()
            if (taken and name not in own) or not self._inside(name):
                raise InputError(
                    f"{target} was not written by labelsim and would be replaced; "
                    "move it, or choose another output folder"
                )

    def publish(self) -> None:
        staged = (file for file in self.staging.rglob("*") if file.is_file())
        names = {file.relative_to(self.staging).as_posix() for file in staged}
        self.refuse_foreign(names)
        earlier = self.own_files()
        self._record(earlier | names)
        # Earlier results go first, so that an interruption cannot leave two runs mixed.
        for name in earlier:
            (self.path / name).unlink(missing_ok=True)
        for name in sorted(names):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.path / name)
        self._record(names)

    def _record(self, names: set[str]) -> None:
        write_text(json.dumps({"format": 1, "files": sorted(names)}, indent=1), self._manifest)


@contextmanager
def output_folder(
    path: str | Path, will_write: Iterable[str] = ("report.html",)
) -> Iterator[Folder]:
    """Lock a folder, and publish what is staged if the block succeeds.

    `will_write` names files to check before the work starts; all are checked at its end.
    """
    folder = Folder(Path(path))
    if folder.path.is_file():
        raise InputError(f"{path} is a file; give a folder for the results")
    folder.refuse_foreign(will_write)
    folder.private.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.private / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {path}; wait, or choose another folder"
        ) from None
    with lock:
        shutil.rmtree(folder.staging, ignore_errors=True)
        folder.staging.mkdir()
        try:
            yield folder
            folder.publish()
        finally:
            shutil.rmtree(folder.staging, ignore_errors=True)
