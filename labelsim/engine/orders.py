"""Contests to play, and a fingerprint of all that decides their numbers."""

import hashlib
import inspect
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
from threadpoolctl import ThreadpoolController

from labelsim.engine import measuring, plugins
from labelsim.engine.tasks.images import image_files
from labelsim.logs.files import file_digest
from labelsim.scenarios.files import input_paths
from labelsim.scenarios.schema import Scenario

_thread_pools = cache(ThreadpoolController)


class Order(NamedTuple):
    """Replicates of a resolved arm, and what to keep of each."""

    scenario: Scenario
    replicates: range
    measure: Callable[..., Any] = measuring.measure
    """Called as `measure(scenario, replicate, *options)`. Its result is kept as JSON."""
    options: tuple[Any, ...] = ()

    def packed(self, replicate: int) -> bytes:
        # More threads only spin on matrices this small, and change a sum's last digits.
        with _thread_pools().limit(limits=1, user_api="blas"):
            measured = self.measure(self.scenario, replicate, *self.options)
        return zlib.compress(json.dumps(measured).encode(), 1)


def unpacked(packed: bytes) -> Any:
    """Tuples come back as lists, which unpack alike."""
    return json.loads(zlib.decompress(packed))


def is_whole(packed: bytes) -> bool:
    """By zlib's checksum."""
    try:
        return bool(zlib.decompress(packed))
    except (zlib.error, TypeError):
        return False


def input_files(scenario: Scenario) -> list[Path]:
    """Every file that a contest of this arm reads."""
    files = [path for path in input_paths(scenario).values() if path.is_file()]
    if scenario.tasks.images is not None:
        files += image_files(scenario)
    return files


def input_digests(orders: list[Order]) -> dict[str, str]:
    files = (file for order in orders for file in input_files(order.scenario))
    return {str(file): file_digest(file) for file in files}


def fingerprints(orders: list[Order]) -> list[str]:
    """For each order, a digest of its settings, files, code and what it measures."""
    plugged = {
        name: _code_of(member)
        for named in plugins.registered().values()
        for name, member in named.items()
    }
    release, prints = version("labelsim"), []
    for order in orders:
        settings = order.scenario.model_dump_json(exclude={"name", "replicates"})
        code = [text for name, text in plugged.items() if name in settings]
        everything: list[object] = [release, code, settings, input_digests([order])]
        if order.measure is not measuring.measure:
            everything += [order.measure.__name__, order.options]
        prints.append(hashlib.sha256(json.dumps(everything).encode()).hexdigest()[:32])
    return prints


def _code_of(member: object) -> str:
    """A plug-in's source where there is one, and whatever else it carries."""
    source = ""
    with suppress(OSError, TypeError):
        source = inspect.getsource(getattr(member, "estimate", member))  # type: ignore[arg-type]
    # A class is pickled differently by every process, which would keep it from ever resuming.
    return (
        source if source and inspect.isclass(member) else source + cloudpickle.dumps(member).hex()
    )
