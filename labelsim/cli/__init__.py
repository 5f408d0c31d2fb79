"""The command line. Each module is one command, and imports its work only when it is run."""

from importlib import import_module
from pkgutil import iter_modules

from labelsim.cli.console import app

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["app"]
