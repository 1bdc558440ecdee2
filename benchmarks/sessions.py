"""Measure a server that many browser sessions share: its memory, and whether it keeps answering.

    python benchmarks/sessions.py [PATH] [--sessions 10]

Without a path it uses the simulated demo plate. The compiled kernels should be cached already.
"""

import argparse
import json
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil

from page import chromium, serve, settle, timed, visit

# A server notices a closed session after half a minute, unless it is told to look sooner.
QUICK_CLEANUP = ("--unused-session-lifetime", "8000", "--check-unused-sessions", "1000")
CLEANUP_SECONDS = 45


def measure_sessions(path=None, *, sessions=10, steps=30):
    """Memory in MB and times in seconds, for `sessions` sessions on the plate at `path`.

    Each session has settings of its own, and so a result of its own: the costliest case.
    """
    if sessions < 2:
        raise ValueError("One session must step while another recomputes.")
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder) / "workspace", path, options=QUICK_CLEANUP) as server,
        chromium() as browser,
        watched(server) as memory,
    ):
        figures = {"sessions": sessions}
        with ExitStack() as visits:
            pages = []
            for number in range(sessions):
                pages.append(page := visits.enter_context(visit(browser, server)))
                if number:
                    retune(page, 0.01 + 0.002 * number)
                settle(page, "idle")
                figures.setdefault("memory_of_one_mb", memory.now())
            figures["memory_of_all_mb"] = memory.now()
            figures["step_alone"] = summary([step(pages[0]) for _ in range(steps)])
            figures["step_during_recompute"] = summary(steps_during_recompute(*pages[:2], steps))
        time.sleep(CLEANUP_SECONDS)
        return figures | {"peak_memory_mb": memory.peak, "memory_after_closing_mb": memory.now()}


def retune(page, alpha_c):
    field = page.locator("input[data-act=typed][data-value=alpha_c]")
    field.fill(f"{alpha_c:.4f}")
    field.press("Enter")
    page.locator("#status[data-current=no]").wait_for(state="attached")


def step(page):
    return timed(page, lambda: page.keyboard.press("ArrowDown"))


def steps_during_recompute(stepping, tuning, count):
    """The times of `count` steps, each begun while the other session was recomputing."""
    times, rounds = [], 0
    while len(times) < count:
        rounds += 1
        retune(tuning, 0.05 + 0.001 * rounds)
        times.append(step(stepping))
        while len(times) < count and tuning.locator("#status[data-current=no]").count():
            times.append(step(stepping))
        settle(tuning, "idle")
    return times


def summary(times):
    median, p95, longest = np.percentile(times, [50, 95, 100]).round(3).tolist()
    return {"median_s": median, "p95_s": p95, "longest_s": longest, "count": len(times)}


class Memory:
    """A process's resident memory in MB."""

    def __init__(self, pid):
        self._process, self.peak = psutil.Process(pid), 0

    def now(self):
        megabytes = round(self._process.memory_info().rss / 2**20)
        self.peak = max(self.peak, megabytes)
        return megabytes


@contextmanager
def watched(server):
    """Sample the server's memory every 20 ms, to catch its peak."""
    memory, done = Memory(server.process.pid), threading.Event()

    def sample():
        while not done.wait(0.02):
            memory.now()

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield memory
    finally:
        done.set()
        sampler.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", nargs="?", help="the plate (default: the simulated demo)")
    parser.add_argument("--sessions", type=int, default=10)
    parser.add_argument("--steps", type=int, default=30, help="how many steps to time")
    print(json.dumps(measure_sessions(**vars(parser.parse_args())), indent=2))
