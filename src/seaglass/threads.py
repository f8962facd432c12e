"""Work spread over threads, for decoding and degradation, which release the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from joblib import cpu_count


def usable_cores() -> int:
    """Honours a container's CPU quota, which `os.cpu_count` does not."""
    return int(cpu_count())


def map_ahead[T, R](function: Callable[[T], R], values: Iterable[T]) -> Iterator[R]:
    """Like `map`, in threads. It reads only a few values ahead, so memory stays constant."""
    workers = usable_cores()
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for value in values:
            pending.append(pool.submit(function, value))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
