"""Names that a scenario may use, and the Python objects behind them."""

from collections import defaultdict
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from labelsim.scenarios.errors import ScenarioError, unknown

T = TypeVar("T")

REGISTERED: defaultdict[str, dict[str, Any]] = defaultdict(dict)
"""Members registered from Python, by entry-point group and name."""


class Registry(Generic[T]):
    """One family of plug-ins: built in, registered from Python, or an installed entry point.

    Built-in members are `module:name` strings, so that only those in use are imported.
    """

    def __init__(self, kind: str, entry_point_group: str, built_in: dict[str, str]) -> None:
        self.kind = kind
        self.entry_point_group = entry_point_group
        self.registered: dict[str, T] = REGISTERED[entry_point_group]
        self._paths = dict(built_in)

    def register(self, name: str, member: T) -> None:
        self.registered[name] = member

    def names(self) -> list[str]:
        for entry in entry_points(group=self.entry_point_group):
            self._paths.setdefault(entry.name, entry.value)
        return list({**self._paths, **self.registered})

    def __contains__(self, name: str) -> bool:
        return name in self.registered or name in self._paths or name in self.names()

    def __getitem__(self, name: str) -> T:
        if name in self.registered:
            return self.registered[name]
        if name not in self:
            raise ScenarioError(unknown(self.kind, name, self.names()))
        return resolve_name(self._paths[name])
