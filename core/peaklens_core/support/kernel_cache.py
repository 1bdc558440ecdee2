"""Keeping compiled kernels on disk. A cache that is missing or damaged only costs time."""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import caching, serialize, sigutils

LONGEST_WAIT = 20  # seconds, for a kernel that another process is compiling


class _CheckedCode(caching.CompileResultCacheImpl):
    """Stores a checksum with the machine code, which would run even with a flipped bit."""

    def reduce(self, compiled: Any) -> tuple[bytes, int]:
        code = serialize.dumps(super().reduce(compiled))
        return code, zlib.crc32(code)

    def rebuild(self, context: Any, stored: tuple[bytes, int]) -> Any:
        code, checksum = stored
        if zlib.crc32(code) != checksum:
            raise ValueError("The stored kernel is damaged.")
        return super().rebuild(context, pickle.loads(code))


class KernelCache(caching.FunctionCache):
    """Numba's cache, except that no failure of it reaches the caller.

    A process that lacks a kernel waits for another that is already compiling it.
    """

    _impl_class = _CheckedCode

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._lock_file = Path(self.cache_path, f"{function.__qualname__}.lock")
        self._compiling = ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._compiling.close()  # in case the last compilation was interrupted
        if compiled := self._load(signature, context):
            return compiled
        from filelock import FileLock

        with suppress(OSError, NotImplementedError):  # a timeout too, or a disk without locks
            lock = FileLock(self._lock_file, LONGEST_WAIT, thread_local=False)
            self._compiling.enter_context(lock)
        if compiled := self._load(signature, context):
            self._compiling.close()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with self._compiling, suppress(Exception):
            super().save_overload(signature, compiled)

    def _load(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()  # so that the kernel can be stored again
            return None
        # Two processes that store different signatures at once can pick the same file.
        arguments, _ = sigutils.normalize_signature(signature)
        return compiled if compiled and compiled.signature.args == tuple(arguments) else None


def is_missing_from_cache(kernel: Any) -> bool:
    """Whether a kernel has a folder to be kept in, but has never been compiled into it."""
    folder = kernel.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{kernel.py_func.__qualname__}-*.nbi"))


def code_digest(module: ModuleType) -> str:
    """Changes with all that can be compiled into a kernel of `module`.

    That is the module's source, the constants and named tuples that it holds, and the same for
    each module whose functions it imports from its own package or from ours.
    """
    packages = {__name__.partition(".")[0], module.__name__.partition(".")[0]}
    digest, reached = hashlib.sha256(), [module]
    for current in reached:
        digest.update(_source(current))
        for name, value in list(vars(current).items()):
            if name.startswith("__"):
                continue
            digest.update(b"".join(_constants(value)))
            home = _home(value)
            if home and home not in reached and home.__name__.partition(".")[0] in packages:
                reached.append(home)
    return digest.hexdigest()


@cache
def _source(module: ModuleType) -> bytes:
    return Path(str(module.__file__)).read_bytes()


def _home(value: object) -> ModuleType | None:
    """The module of a plain or compiled function, or a module itself."""
    if isinstance(value, ModuleType):
        return value
    if isinstance(value, FunctionType) or type(value).__module__.startswith("numba."):
        return sys.modules.get(value.__module__)
    return None


def _constants(value: object) -> Iterator[bytes]:
    """The bytes of a value that Numba freezes into machine code."""
    if isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, tuple):
        for item in value:
            yield from _constants(item)
    elif isinstance(value, type) and issubclass(value, tuple):
        yield repr(getattr(value, "_fields", ())).encode()
