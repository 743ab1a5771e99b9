"""Independent pieces of work: on the active Dask cluster if there is one, else on threads."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from sevenfold.core.extras import import_extra
from sevenfold.core.threads import Item, Result, map_threads


class Crew(Protocol):
    """Applies one function to items."""

    def map(self, items: Iterable[Any]) -> list[Any]:
        """The results, in the order of the items."""

    def each(
        self, items: Iterable[Any], start: Callable[[Any], bool], finish: Callable[[Any, Any], None]
    ) -> None:
        """Ask `start(item)` when an item's turn comes; if so, later call `finish(item, result)`.

        Both are called in this process, from any thread.
        """


def map_locally(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    *,
    threads_inside: bool = False,
) -> list[Result]:
    """Map in this process, even under a cluster.

    `n_jobs` threads share the items, or with `threads_inside` the items take turns and each has
    all threads.
    """
    if threads_inside:
        return [function(item) for item in items]
    return map_threads(function, items, n_jobs)


@dataclass(frozen=True)
class _Threads:
    function: Callable[[Any], Any]
    n_jobs: int | None
    threads_inside: bool

    def map(self, items: Iterable[Any]) -> list[Any]:
        return map_locally(self.function, items, self.n_jobs, threads_inside=self.threads_inside)

    def each(
        self, items: Iterable[Any], start: Callable[[Any], bool], finish: Callable[[Any, Any], None]
    ) -> None:
        def work(item: Any) -> None:
            if start(item):
                finish(item, self.function(item))

        map_locally(work, items, self.n_jobs, threads_inside=self.threads_inside)


def on_cluster() -> bool:
    """Whether `spreading` would use a cluster. Dask is never imported to find that out."""
    if "distributed" not in sys.modules:
        return False
    from sevenfold.core.dask_crew import active_client

    return active_client() is not None


@contextmanager
def spreading(
    function: Callable[[Any], Any], n_jobs: int | None = None, *, threads_inside: bool = False
) -> Iterator[Crew]:
    """A crew that applies `function`, which carries the data that all items share.

    Under an active `distributed.Client` it is pickled and sent to each worker once, however many
    items follow, and removed at the end. So its results must depend on nothing but the item, and
    its side effects are lost. Otherwise it works as `map_locally` does.
    """
    if not on_cluster():
        yield _Threads(function, n_jobs, threads_inside)
        return
    from sevenfold.core.dask_crew import dask_crew

    with dask_crew(function) as crew:
        yield crew


def connected(scheduler: str | None) -> AbstractContextManager[None]:
    """Make the cluster of the scheduler at this address the active one; None changes nothing."""
    if scheduler is None:
        return nullcontext()
    import_extra("distributed", "cluster", "--scheduler")
    from sevenfold.core.dask_crew import connection

    return connection(scheduler)
