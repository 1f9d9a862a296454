"""Working on a few blocks at once, since Arrow and NumPy let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from robust_svm_cli.parallel import core_count

Block = TypeVar("Block")
Result = TypeVar("Result")

# Every block in progress is held in memory, and one thread has to supply them all.
_MAX_THREADS = 8


def map_ahead(work: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Like `map`, with the next blocks in progress on other threads. A single block starts no thread."""
    remaining = iter(blocks)
    first = list(islice(remaining, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    threads = min(core_count(None), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in chain(first, remaining):
            pending.append(pool.submit(work, block))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
