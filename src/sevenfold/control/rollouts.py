"""Episodes of linear policies, in this process, in several, or on a Dask cluster."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from sevenfold.control.environments import name_of
from sevenfold.control.locomotion import play_directly, rules_of
from sevenfold.control.policy import LinearPolicy, act
from sevenfold.control.spaces import spaces_of
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.workers import on_cluster, spreading

# Starting processes takes about this long, so a shorter job is better off without them.
PATIENCE_SECONDS = 1.0
_BATCHES_PER_WORKER = 4

Order = tuple[LinearPolicy, int, int]  # with the seed and the most steps
Played = tuple[float, int, Array]


class Episodes(NamedTuple):
    """One entry an episode; `sums` holds those of the centred inputs and of their squares."""

    returns: Array
    lengths: Array
    sums: Array


class Player:
    """Plays episodes in one environment. None depends on those before it."""

    def __init__(self, env: Any) -> None:
        self.env, self.rules = env, rules_of(env)
        self.observations, self.actions = spaces_of(env)

    def play(self, policy: LinearPolicy, seed: int, limit: int) -> Played:
        sums = np.zeros((2, len(policy.centre)))
        observation, _ = self.env.reset(seed=int(seed))
        if self.rules:
            return *play_directly(self.env, self.rules, policy, limit, sums), sums
        to_vector, from_vector = self.observations.to_vector, self.actions.from_vector
        outputs, total, length, is_over = np.empty(len(policy.intercept)), 0.0, 0, False
        while length < limit and not is_over:
            act(*policy, to_vector(observation), outputs, sums)
            observation, reward, terminated, truncated, _ = self.env.step(from_vector(outputs))
            total += float(reward)
            length += 1
            is_over = terminated or truncated
        return total, length, sums


class _PlayerElsewhere:
    """Travels to a worker, where each thread makes a player of its own."""

    def __init__(self, maker: Callable[[], Any]) -> None:
        self.maker = maker
        self.players: dict[int, Player] = {}

    def __call__(self, order: Order) -> Played:
        thread = threading.get_ident()
        if thread not in self.players:
            self.players[thread] = Player(self.maker())
        return self.players[thread].play(*order)


class Team(ExitStack):
    """A player, relieved by a cluster or by worker processes if `maker` can equip them."""

    def __init__(
        self, player: Player, limit: int, maker: Callable[[], Any] | None, n_workers: int
    ) -> None:
        super().__init__()
        self.player, self.limit = player, limit
        self._elsewhere = maker and _PlayerElsewhere(maker)
        self._crew = None
        if self._elsewhere and on_cluster():
            self._crew = self.enter_context(spreading(self._elsewhere))
        self._n_workers = n_workers if maker else 1
        self._began = time.monotonic()
        self._pool: Any = None
        self._greetings: list[Future[int]] = []

    def play(self, policies: Sequence[LinearPolicy], seeds: Any, cut: int = 0) -> Episodes:
        """An episode for each policy and seed, of at most `cut` steps unless that is 0."""
        limit = min(cut or self.limit, self.limit)
        orders = [(policy, seed, limit) for policy, seed in zip(policies, seeds, strict=True)]
        if self._crew:
            played = self._crew.map(orders)
        elif self._has_workers():
            batch = max(1, len(orders) // (_BATCHES_PER_WORKER * self._n_workers))
            played = list(self._pool.map(_play_in_worker, orders, chunksize=batch))
        else:
            played = [self.player.play(*order) for order in orders]
        episodes = Episodes(*map(np.array, zip(*played, strict=True)))
        if not (np.isfinite(episodes.returns).all() and np.isfinite(episodes.sums).all()):
            raise InputError(
                f"{name_of(self.player.env)} gave a reward or an observation that is not finite"
            )
        return episodes

    def _has_workers(self) -> bool:
        if self._n_workers == 1 or time.monotonic() - self._began < PATIENCE_SECONDS:
            return False
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                self._n_workers,
                initializer=_equip_worker,
                initargs=(self._elsewhere,),
                env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
            self.callback(self._pool.shutdown, kill_workers=True)
            with _ignoring_ctrl_c():
                self._greetings = [self._pool.submit(int) for _ in range(self._n_workers)]
        return all(greeting.done() for greeting in self._greetings)  # until then, play on alone


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Processes started here inherit this, so Ctrl-C cannot break into their imports."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            restoring.callback(signal.signal, signal.SIGINT, before)
        yield


_in_this_worker: _PlayerElsewhere


def _equip_worker(player: _PlayerElsewhere) -> None:
    global _in_this_worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends them all
    _in_this_worker = player


def _play_in_worker(order: Order) -> Played:
    return _in_this_worker(order)
