"""Time the explorer in Chromium, from each input until the page has painted the answer.

    python benchmarks/page.py [PATH]

Without a path it times the simulated demo plate. The compiled kernels should be cached already.
"""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import chromium, serve, settle, visit

# Starts a clock in the page at the next real input. It stops once the server has answered,
# `selector` has a match (if there is one), every figure has painted and that frame is done.
STOPWATCH = """(selector) => {
  const figures = () => [...Bokeh.index.all_views()].filter(({model}) => model.type === "Figure")
  const known = figures()
  const find = (root) => root.querySelector(selector) ||
    [...root.querySelectorAll("*")].some((el) => el.shadowRoot && find(el.shadowRoot))
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
  const input = new Promise((resolve) => {
    for (const type of ["keydown", "pointerup", "input"]) {
      addEventListener(type, (event) => resolve(event.timeStamp), {capture: true, once: true})
    }
  })
  const stuck = pause(60000).then(() => Promise.reject(new Error("no answer in a minute")))
  const painted = input.then(async (start) => {
    do await pause(1)
    while (!peaklens.answered())
    while (selector && !find(document)) await pause(10)
    const unpainted = (view) => view._needs_paint && view.el.checkVisibility()
    do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
    while ((selector ? figures() : known).some(unpainted))
    return performance.now() - start
  })
  window.elapsed = Promise.race([painted, stuck])
}"""
CURRENT = "#status[data-current=yes]"
STAGES = {
    "first histogram": "#peak",
    "z-scores": CURRENT,
    "queue": ".queue button",
    "every method's z-scores": "#status[data-idle=yes]",
}


class Clock:
    """Collects the wall time of repeated actions, and the server's CPU time over all of them."""

    def __init__(self, server):
        self.server, self.figures = psutil.Process(server.process.pid), {}

    @contextmanager
    def series(self, name):
        times, before = [], sum(self.server.cpu_times()[:2])
        yield times
        self.figures[name] = {
            "median_s": round(float(np.median(times)), 3),
            "p95_s": round(float(np.percentile(times, 95)), 3),
            "server_cpu_s": round((sum(self.server.cpu_times()[:2]) - before) / len(times), 3),
            "count": len(times),
        }
        print(name, self.figures[name], file=sys.stderr)


def timed(page, act, until=""):
    """Seconds from the input that `act` makes to the paint of its answer."""
    page.evaluate(STOPWATCH, until)
    act()
    return page.evaluate("window.elapsed") / 1000


def time_page(path=None, *, repeats=30):
    """Action -> its median and 95th percentile in seconds, with the server's CPU time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder) / "workspace", path) as server,
        chromium() as browser,
    ):
        clock = Clock(server)
        with opened(browser, server, clock, "open") as page:
            time_steps(page, clock, repeats)
            time_decisions(page, clock, max(repeats // 3, 1))
            time_tuning(page, clock, repeats)
            time_tabs(page, clock)
        with opened(browser, server, clock, "reload"):
            pass
        server.kill()
        server.start()
        clock.server = psutil.Process(server.process.pid)
        with opened(browser, server, clock, "reopen after a restart"):
            pass
        if path:
            time_open_dialog(browser, clock, Path(folder) / "second", path)
        return clock.figures


def time_open_dialog(browser, clock, workspace, path):
    """Opening the plate from a page that is already up: afresh, and again in a later server."""
    for name in "Open dialog", "Open dialog, later":
        with serve(workspace) as server, visit(browser, server) as page:
            clock.server = psutil.Process(server.process.pid)
            settle(page, "idle")
            page.get_by_role("button", name="Open", exact=True).click()
            page.get_by_label("Path", exact=True).fill(str(path))
            start = time.perf_counter()
            page.keyboard.press("Enter")
            page.locator("button.plate", has_text=Path(path).name).wait_for()
            for stage, selector in list(STAGES.items())[:3]:
                with clock.series(f"{name}: {stage}") as times:
                    page.locator(selector).first.wait_for(state="attached")
                    times.append(time.perf_counter() - start)


@contextmanager
def opened(browser, server, clock, name):
    """A new session, with each stage timed from the request for the page."""
    with visit(browser, server, wait=False) as page:
        for stage, selector in STAGES.items():
            with clock.series(f"{name}: {stage}") as times:
                page.locator(selector).first.wait_for(state="attached")
                times.append(page.evaluate("performance.now()") / 1000)
        yield page


def time_steps(page, clock, repeats):
    for name, key in ("next peak", "j"), ("next well", "ArrowRight"), ("next colour", "ArrowDown"):
        with clock.series(name) as times:
            times += [timed(page, lambda: page.keyboard.press(key)) for _ in range(repeats)]  # noqa: B023


def time_decisions(page, clock, repeats):
    page.keyboard.press("j")
    for name, until in ("decision: next peak", ""), ("decision: all z-scores", CURRENT):
        with clock.series(name) as times:
            for _ in range(repeats):
                times.append(timed(page, lambda: page.keyboard.press("n"), until))
                settle(page, "idle")


def time_tuning(page, clock, repeats):
    for label in ("Stray reads α", "Width floor"):
        box = page.get_by_role("slider", name=label).bounding_box()
        x, y = box["x"] + box["width"] * 0.4, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        with clock.series(f"slider ({label}): open peak") as times:
            for step in range(1, repeats + 1):
                place = x + box["width"] * 0.3 * step / repeats
                times.append(timed(page, lambda: page.mouse.move(place, y)))  # noqa: B023
        with clock.series(f"slider ({label}): all z-scores") as times:
            times.append(timed(page, page.mouse.up, CURRENT))
        settle(page, "idle")
    page.get_by_role("button", name="Reset").click()
    settle(page, "idle")


def time_tabs(page, clock):
    for title in ("Quality", "Signatures", "Compare", "Learn", "Inspect"):
        tab = page.get_by_role("tab", name=title, exact=True)
        with clock.series(f"open the {title} tab") as times:
            times.append(timed(page, tab.click, f".{title.lower()}-open"))
        settle(page, "idle")
    page.get_by_role("button", name="Export", exact=True).click()
    button = page.get_by_role("dialog").get_by_role("button", name="Download")
    button.wait_for()
    with clock.series("export") as times:
        start = time.perf_counter()
        with page.expect_download() as download:
            button.click()
        download.value.path()
        times.append(time.perf_counter() - start)


if __name__ == "__main__":
    print(json.dumps(time_page(*sys.argv[1:2]), indent=2, ensure_ascii=False))
