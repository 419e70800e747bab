"""Long work: sharing it between the processor's cores, and telling how far it has got."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

import polars as pl
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Told the share of the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]

MOST_THREADS = 8  # More would only wait for Python's lock, and each holds a task's arrays.


def unwatched(_: float) -> None:
    """The progress of work that nobody waits for."""


def stage(progress: Progress, number: int, stages: int) -> Progress:
    """The progress of one of several equal stages, counted from 0."""
    return lambda share: progress((number + share) / stages)


def one_blas_thread() -> Any:
    """A context for small matrices, on which BLAS's own threads would only take the cores from other work."""
    return _libraries().limit(limits=1, user_api="blas")


def on_all_cores(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """Like `map`. Results come in order, so sums of them are the same on every run, and only a few wait in memory.

    Threads are enough, since JAX, NumPy and Polars work outside Python's lock.
    """
    tasks, threads = iter(tasks), min(pl.thread_pool_size(), MOST_THREADS)
    first, waiting = list(islice(tasks, 2)), deque[Future[Result]]()
    with one_blas_thread():
        if len(first) < 2 or threads < 2:
            yield from map(work, chain(first, tasks))
            return
        pool = ThreadPoolExecutor(threads)
        try:
            for task in chain(first, tasks):
                waiting.append(pool.submit(work, task))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds. SciPy brings a BLAS of its own, which must be loaded first."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()
