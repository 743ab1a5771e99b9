"""The Dask side of `core.workers`. Importing this module needs the extra `cluster`."""

import asyncio
import logging
import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, Security, WorkerPlugin, as_completed, get_worker
from distributed.comm import connect

from sevenfold.core.errors import InputError
from sevenfold.core.threads import row_blocks, serial

_PATIENCE_SECONDS = 5
# More than one task a thread hides the round trip to the scheduler, and evens out their lengths.
_TASKS_PER_THREAD = 2


def active_client() -> Any:
    """None within a task, where waiting for further tasks could block every worker."""
    with suppress(ValueError):
        get_worker()
        return None
    with suppress(ValueError):
        client = Client.current()
        return None if client.asynchronous else client
    return None


@contextmanager
def connection(address: str) -> Iterator[None]:
    """An active client whose scheduler has a worker, or else one line that says what is wrong."""
    with ExitStack() as stack:
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)  # it logs a traceback for each error that it raises
        try:
            asyncio.run(asyncio.wait_for(_greet(address), _PATIENCE_SECONDS))
            client = stack.enter_context(Client(address))
        except Exception as error:  # another kind of server there can cause any kind
            raise InputError(
                f"Cannot reach a Dask scheduler at {address!r}; check that one runs there, and "
                "that the address has the form tcp://HOST:PORT"
            ) from error
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no workers; start one with: dask worker {address}"
            ) from None
        yield


async def _greet(address: str) -> None:
    # A client would wait for ever on a port that accepts the connection and stays silent.
    comm = await connect(address, **Security().get_connection_args("client"))
    await comm.close()


class _Shipment(WorkerPlugin):
    """Holds the function on every worker, also on those that join later.

    Scattered data would be lost with its workers, and Dask drops its copies between rounds.
    """

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    def setup(self, worker: Any) -> None:
        self.function = cloudpickle.loads(vars(self).pop("pickled"))


def _work(shipment: str, items: list[Any]) -> list[Any]:
    plugin: Any = get_worker().plugins[shipment]
    with serial():  # a worker has a thread for each core
        return [plugin.function(item) for item in items]


@dataclass(frozen=True)
class _DaskCrew:
    client: Any
    shipment: str

    def map(self, items: Iterable[Any]) -> list[Any]:
        work = list(items)
        blocks = row_blocks(len(work), max(1, math.ceil(len(work) / self._room())))
        batches = [work[block] for block in blocks]
        futures = self.client.map(_work, [self.shipment] * len(batches), batches, pure=False)
        return [result for batch in self.client.gather(futures) for result in batch]

    def each(
        self, items: Iterable[Any], start: Callable[[Any], bool], finish: Callable[[Any, Any], None]
    ) -> None:
        running: dict[Any, Any] = {}
        finished, room = as_completed(loop=self.client.loop), self._room()

        def collect() -> None:
            future = next(finished)
            finish(running.pop(future), future.result()[0])

        for item in items:
            if len(running) >= room:
                collect()
            if start(item):
                future = self.client.submit(_work, self.shipment, [item], pure=False)
                running[future] = item
                finished.add(future)
        while running:
            collect()

    def _room(self) -> int:
        return _TASKS_PER_THREAD * max(1, sum(self.client.nthreads().values()))


@contextmanager
def dask_crew(function: Callable[[Any], Any]) -> Iterator[_DaskCrew]:
    """The workers of the active client, each holding `function` until the end."""
    client, name = active_client(), f"sevenfold-{uuid.uuid4().hex}"
    try:
        _ship(client, function, name)
        yield _DaskCrew(client, name)
    except KilledWorker as error:
        raise InputError(
            "One task ended every worker that tried it; they may have too little memory"
        ) from error
    except CancelledError as error:
        raise InputError("The cluster dropped the work; its scheduler may have ended") from error
    finally:
        # A worker or scheduler that has just ended holds nothing, nor does one that is starting.
        with suppress(OSError, ValueError, KeyError):
            if client.status == "running":
                client.unregister_worker_plugin(name)


def _ship(client: Any, function: Callable[[Any], Any], name: str) -> None:
    try:
        shipment = _Shipment(cloudpickle.dumps(function))
    except TypeError as error:
        raise InputError(f"The work cannot be sent to the cluster: {error}") from error
    try:
        client.register_plugin(shipment, name=name)
    except OSError:  # a worker ended during the delivery
        client.register_plugin(shipment, name=name)
    except ImportError as error:
        raise InputError(f"The cluster's workers lack a library of this job: {error}") from error
