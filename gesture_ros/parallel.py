"""Maps a function over items in worker processes."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNKS_PER_PROCESS = 16


def map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], job_count: int
) -> Iterator[Result]:
    """Yield the results in the order of `items`. With one job, no process is started."""
    process_count = min(job_count, len(items))
    if process_count <= 1:
        yield from map(function, items)
        return
    # The threads of LiteRT and ONNX Runtime do not survive a fork.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(process_count, context, cv2.setNumThreads, (1,))
    try:
        chunk_size = max(len(items) // (process_count * _CHUNKS_PER_PROCESS), 1)
        yield from pool.map(function, items, chunksize=chunk_size)
    finally:
        pool.shutdown(cancel_futures=True)
