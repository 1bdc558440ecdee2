"""Kernels are compiled again exactly when they must be, and their cache never stops a run."""

import errno
import importlib
import sys
import threading

import pytest
from filelock import FileLock
from numba.core import caching, config

from peaklens_core.support import kernel_cache

SOURCES = {
    "constants": "SCALE = 2\n",
    "pairs": "from collections import namedtuple\nPair = namedtuple('Pair', 'low high')\n",
    "inner": (
        "from peaklens_core.support.parallel import inner_kernel\n"
        "from toy.constants import SCALE\n"
        "@inner_kernel\n"
        "def scaled(x): return SCALE * x\n"
    ),
    "outer": (
        "from peaklens_core.support.parallel import kernel\n"
        "from toy.inner import scaled\n"
        "from toy.pairs import Pair\n"
        "@kernel\n"
        "def answer(x): return scaled(Pair(x, 1).low)\n"
    ),
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The folder of a package with one kernel."""
    (folder := tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_LOCATOR_CLASSES", "InTreeCacheLocator")
    return folder


def start(argument=21):
    """Import the package anew: the kernel's answer, and whether it came from the cache."""
    try:
        answer = importlib.import_module("toy.outer").answer
        return answer(argument), bool(answer.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("constants", "2", "3", (63, False)),
        ("inner", "SCALE * x", "SCALE + x", (23, False)),
        ("pairs", "low high", "high low", (2, False)),
        ("constants", "\n", "\nUNUSED = 1\n", (42, True)),
    ],
)
def test_a_kernel_follows_what_is_compiled_into_it_and_nothing_else(toy, file, old, new, expected):
    assert start() == (42, False)
    (toy / f"{file}.py").write_text(SOURCES[file].replace(old, new))
    assert start() == expected


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbi", lambda _: b""), ("nbc", lambda _: b""), ("nbc", flip_a_bit)]
)
def test_a_damaged_cache_is_replaced(toy, suffix, damage):
    start()
    [file] = toy.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [(42, False), (42, True)]


def test_code_for_another_signature_is_not_run(toy):
    start(), start(0.25)
    for_integers, for_floats = sorted(toy.glob("__pycache__/*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert start(0.25) == (0.5, False)


def test_a_kernel_that_another_process_is_compiling_is_waited_for(toy):
    start()
    [index], [lock_file] = (toy.glob(f"__pycache__/*.{suffix}") for suffix in ("nbi", "lock"))
    unfinished, lock = index.rename(toy / "index"), FileLock(lock_file, thread_local=False)
    lock.acquire()
    other = threading.Timer(0.5, lambda: (unfinished.rename(index), lock.release()))
    other.start()
    assert start() == (42, True)
    other.join()


def test_a_process_that_hangs_while_compiling_stops_no_other(toy, monkeypatch):
    start()
    [index], [lock_file] = (toy.glob(f"__pycache__/*.{suffix}") for suffix in ("nbi", "lock"))
    index.unlink()
    monkeypatch.setattr(kernel_cache, "LONGEST_WAIT", 0.1)
    with FileLock(lock_file):
        assert start() == (42, False)


def test_a_kernel_is_missing_from_the_cache_until_its_first_use(toy):
    answer = importlib.import_module("toy.outer").answer
    assert kernel_cache.is_missing_from_cache(answer)
    start()
    assert not kernel_cache.is_missing_from_cache(answer)


def test_kernels_run_where_no_folder_can_be_written(toy):
    (toy / "__pycache__").touch()  # stops root too, unlike permissions
    assert [start(), start()] == [(42, False), (42, False)]


def test_kernels_run_on_a_full_disk(toy, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert [start(), start()] == [(42, False), (42, False)]
