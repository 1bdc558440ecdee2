"""Compiled kernels and the threads that run them."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from peaklens_core.support.kernel_cache import KernelCache, code_digest

# Called with a stage's name and the share of it that is done. Raising from it cancels the work.
Progress = Callable[[str, float], None]

# An index of this type spares Numba's check for negative ones.
unsigned: Any = np.uint64
signed: Any = np.int64
# For functions that only kernels call and that allocate nothing. Without reference counting,
# threads do not contend for the arrays that they share.
inner_kernel = partial(
    numba.njit, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)

CHUNKS_PER_THREAD = 12


@cache
def source_digest(folder: Path) -> str:
    """Changes whenever the code under `folder` does, for caches of what that code made."""
    files = *folder.rglob("*.py"), *folder.glob("plate/tables/*")
    code = "".join(path.read_text("utf-8") for path in sorted(files))
    return hashlib.sha256(code.encode()).hexdigest()


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function on first use, and keep the result on disk if that is possible.

    `options` are Numba's, such as `fastmath`. Kernels release the GIL and run on plain threads:
    Numba's own parallel layer may not be entered from two threads at once, which a server with
    several sessions would do.
    """
    # Numba's cache watches only the function's own file, but kernels use their neighbours.
    function.__qualname__ += "_" + code_digest(sys.modules[function.__module__])[:12]
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = KernelCache(function)
    return compiled


def filling_kernel(function: Callable[..., Any]) -> Any:
    """A `kernel` that only fills the arrays it is given. It is quicker to compile and to run."""
    return kernel(function, _nrt=False)


def silent(stage: str, done: float) -> None:
    """The `Progress` that reports nowhere."""


def thread_count() -> int:
    """`PEAKLENS_THREADS`, or else the cores that this process may use."""
    return max(1, int(os.environ.get("PEAKLENS_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS))


def map_threads[Item, Output](
    work: Callable[[Item], Output],
    items: Sequence[Item],
    stage: str = "",
    progress: Progress = silent,
) -> list[Output]:
    """`work` for each item, in order. `progress` is called from the calling thread."""
    threads = thread_count()
    size = max(1, len(items) // (threads * CHUNKS_PER_THREAD))
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    outputs: list[Output] = []
    progress(stage, 0.0)
    pool = ThreadPoolExecutor(threads)
    try:
        for done in pool.map(lambda chunk: [work(item) for item in chunk], chunks):
            outputs += done
            progress(stage, len(outputs) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return outputs
