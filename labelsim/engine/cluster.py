"""Running contests on a Dask cluster whose workers share no disk with this machine."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from shutil import rmtree
from typing import Any

from labelsim.engine import plugins
from labelsim.engine.orders import Order
from labelsim.engine.portable import Contents, Portable, portable
from labelsim.scenarios.errors import ScenarioError

try:
    import distributed
except ImportError:
    raise ScenarioError(
        "a scheduler needs Dask: in the project's folder, run pip install '.[cluster]'"
    ) from None

# Enough contests in a task to hide the scheduler's millisecond, and few enough to lose little.
_CONTESTS_PER_TASK = 4
_WAIT_FOR_WORKERS_SECONDS = 60


class Inputs(distributed.WorkerPlugin):
    """Lays the input files on every worker, including those that join or restart later."""

    def __init__(self, contents: Contents) -> None:
        self.name = f"labelsim-{uuid.uuid4().hex}"
        self.contents = {
            name: content.read_bytes() if isinstance(content, Path) else content
            for name, content in contents.items()
        }

    def setup(self, worker: Any) -> None:
        for name, content in self.contents.items():
            copy = Path(worker.local_directory, self.name, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)

    def teardown(self, worker: Any) -> None:
        rmtree(Path(worker.local_directory, self.name), ignore_errors=True)


class Cluster:
    def __init__(self, address: str) -> None:
        self._client = _connect(address)
        self._sent: dict[frozenset[str], str] = {}
        """The name under which the workers keep each set of input files."""

    def play(
        self, orders: list[Order], wanted: Iterator[tuple[int, int]]
    ) -> Iterator[tuple[int, int, bytes]]:
        """Yield (order, replicate, packed result) as they finish. Dask redoes a lost worker's."""
        try:
            yield from self._play(orders, wanted)
        except (CancelledError, OSError, distributed.client.ClosedClientError):
            if self._client.status == "running":
                raise
            raise ConnectionError(
                "the Dask scheduler was lost. Finished contests are kept in the output folder, so "
                "the same command continues from them once the scheduler is back"
            ) from None

    def _play(
        self, orders: list[Order], wanted: Iterator[tuple[int, int]]
    ) -> Iterator[tuple[int, int, bytes]]:
        client, members = self._client, plugins.registered()
        portables: list[Portable] = []
        contents: Contents = {}
        for order in orders:
            changes, files = portable(order.scenario)
            portables.append(changes)
            contents |= files
        inputs = self._send(contents)
        running = distributed.as_completed(loop=client.loop)

        def top_up() -> None:
            while running.count() < 4 * max(1, sum(client.nthreads().values())):
                batch = [
                    (number, replicate, orders[number], portables[number])
                    for number, replicate in islice(wanted, _CONTESTS_PER_TASK)
                ]
                if not batch:
                    return
                running.add(client.submit(_play_there, inputs, members, batch, pure=False))

        top_up()
        for future in running:
            yield from future.result()
            top_up()

    def close(self) -> None:
        with self._client as client:
            for name in self._sent.values() if client.status == "running" else ():
                client.unregister_worker_plugin(name)

    def _send(self, contents: Contents) -> str:
        if (files := frozenset(contents)) not in self._sent:
            inputs = Inputs(contents)
            self._client.register_plugin(inputs)
            self._sent[files] = inputs.name
        return self._sent[files]


def _connect(address: str) -> Any:
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as fault:
        raise ScenarioError(
            f"no Dask scheduler answers at {address} ({fault}); start one with `dask scheduler`"
        ) from None
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError:
        client.close()
        raise ScenarioError(
            f"{address} has no workers; start one with `dask worker {address}`"
        ) from None
    return client


def _play_there(
    inputs: str, members: dict[str, dict[str, Any]], batch: list[tuple[int, int, Order, Portable]]
) -> list[tuple[int, int, bytes]]:
    plugins.adopt(members)
    root = Path(distributed.get_worker().local_directory, inputs)
    done = []
    for number, replicate, order, changes in batch:
        here = order._replace(scenario=changes.laid_in(root, order.scenario))
        done.append((number, replicate, here.packed(replicate)))
    return done
