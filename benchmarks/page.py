"""Time the explorer in Chromium, from each input until the page has painted the answer.

    python benchmarks/page.py [PATH]

Without a path it times the simulated demo plate. The compiled kernels should be cached already.
"""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from peaklens_core import Decision, read_plate
from peaklens_core.workspace import Workspace
from tables import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import SAMPLE, THIS_CLONE, answered, chromium, press, serve, settle, visit

# The page's clock once the server has answered, `selector` has a match (if there is one), every
# figure has painted and that frame is done. Playwright's own waits look too seldom.
PAINTED = """async (selector) => {
  const hosts = (root) => [...root.querySelectorAll("[data-slot] > *, body > *")]
  const find = (root) => root && (root.querySelector(selector) ||
    hosts(root).some((host) => find(host.shadowRoot)))
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
  const deadline = performance.now() + 300000
  do await pause(1)
  while (!window.peaklens?.answered() && performance.now() < deadline)
  while (selector && !find(document) && performance.now() < deadline) await pause(10)
  do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
  while (!peaklens.drawn() && performance.now() < deadline)
  if (performance.now() >= deadline) throw new Error(`no answer: ${selector}`)
  return performance.now() / 1000
}"""
# Notes the page's clock at the next real input, and then waits for the paint.
STOPWATCH = f"""(selector) => {{
  window.started = new Promise((resolve) => {{
    for (const type of ["keydown", "pointerup", "input"]) {{
      const note = (event) => resolve(event.timeStamp / 1000)
      addEventListener(type, note, {{capture: true, once: true}})
    }}
  }})
  window.elapsed = started.then(async (start) => await ({PAINTED})(selector) - start)
}}"""
ROUNDS, PATIENCE = 3, 60  # no further round begins after so many seconds
REPEATS = 30
SECTIONS = {
    "Quality": ("Wells", "Artefacts"),
    "Signatures": ("Activity", "Similarity"),
    "Compare": ("Simulations", "Retrieval"),
}
LONG_DAY = 2000  # decisions
IDLE = "#status[data-idle=yes]"
CURRENT = "#status[data-current=yes]"
QUEUE = ".queue button"
STAGES = {
    "first histogram": "#peak",
    "z-scores": CURRENT,
    "queue": QUEUE,
    "every method's z-scores": IDLE,
}


class Clock:
    """Collects the wall times of actions, and the CPU time that the server spent on them."""

    def __init__(self):
        self._times, self._cpu_spent = defaultdict(list), defaultdict(float)

    def table(self):
        """Each action's median and 95th percentile in seconds, with the server's mean CPU time."""
        rows = {
            name: (
                np.median(times),
                np.percentile(times, 95) if len(times) > ROUNDS else np.nan,
                self._cpu_spent[name] / len(times),
            )
            for name, times in self._times.items()
        }
        return pd.DataFrame(rows, ["median s", "p95 s", "server CPU s"]).T

    def follow(self, server):
        self._server = psutil.Process(server.process.pid)
        self._cpu = self._used()

    def note(self, name, times):
        """The CPU time is that since the previous note."""
        before, self._cpu = self._cpu, self._used()
        self._times[name] += times
        self._cpu_spent[name] += self._cpu - before

    @contextmanager
    def series(self, name):
        times, self._cpu = [], self._used()
        yield times
        self.note(name, times)

    def _used(self):
        return sum(self._server.cpu_times()[:2])


def timed(page, act, until=""):
    """Seconds from the input that `act` makes to the paint of its answer."""
    page.evaluate(STOPWATCH, until)
    act()
    return page.evaluate("window.elapsed")


def time_page(path=None):
    clock, start = Clock(), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for number in range(ROUNDS):
            root = Path(folder, str(number))
            time_round(browser, clock, root, path)
            if time.perf_counter() - start > PATIENCE:
                break
        if path:
            add_decisions(root / "first", path)
            with launched(browser, clock, "after a long day", root / "first", path) as page:
                time_decisions(page, clock, "after a long day: ")
        uncompiled = {"NUMBA_CACHE_DIR": str(root / "compiled")}
        with launched(browser, clock, "first start ever", root / "third", path, uncompiled):
            pass
    return clock.table()


def time_round(browser, clock, root, path):
    with launched(browser, clock, "new server", root / "first", path) as page:
        time_steps(page, clock)
        time_decisions(page, clock)
        time_tuning(page, clock)
        time_changes(page, clock)
        time_tabs(page, clock)
        time_dialogs(page, clock)
        time_exports(page, clock)
        with page.expect_event("domcontentloaded"):  # a change of address also counts as a commit
            page.reload(wait_until="commit")
        time_stages(page, clock, "reload")
    with launched(browser, clock, "new server, plate known", root / "first", path):
        pass
    if path:
        time_open_dialog(browser, clock, root / "second", path)


@contextmanager
def launched(browser, clock, name, workspace, path, env=None):
    """A new server whose page is asked for the moment that it listens."""
    start = time.perf_counter()
    with serve(workspace, path, env=env) as server:
        clock.follow(server)
        clock.note(f"{name}: listening", [time.perf_counter() - start])
        with visit(browser, server, wait=False) as page:
            time_stages(page, clock, name)
            yield page


def time_stages(page, clock, name, start=0):
    """Each stage of opening a plate, from the request for the page or from `start` on its clock."""
    for stage, selector in STAGES.items():
        clock.note(f"{name}: {stage}", [page.evaluate(PAINTED, selector) - start])


def time_open_dialog(browser, clock, workspace, path):
    """Opening the plate from a page that is already up: afresh, and again in a later server."""
    for name in "Open dialog", "Open dialog, plate known":
        with opened_from_dialog(browser, clock, workspace, path) as page:
            time_stages(page, clock, name, page.evaluate("window.started"))


@contextmanager
def opened_from_dialog(browser, clock, workspace, path, clone=THIS_CLONE):
    with serve(workspace, SAMPLE, clone=clone) as server, visit(browser, server) as page:
        settle(page, "idle")
        page.get_by_role("button", name="Open", exact=True).click()
        page.get_by_label("Path", exact=True).fill(str(path))
        clock.follow(server)
        timed(page, key(page, "Enter"), ".overlay[hidden]")
        yield page


def time_steps(page, clock):
    for what, name in ("peak", "j"), ("well", "ArrowRight"), ("colour", "ArrowDown"):
        with clock.series(f"next {what}") as times:
            times += [timed(page, key(page, name)) for _ in range(REPEATS)]


def add_decisions(workspace, path):
    """Ten times what a curator might decide on one plate, each saved as a step of its own."""
    plate, random = read_plate(path), np.random.default_rng(0)
    work = Workspace(workspace).work(plate)
    pairs = [color for color in plate.assay.colors if plate.assay.gene_count(color) == 2]
    kinds = [("position", {"major": 9.0}), ("no_call", {}), ("brighter", {"brighter": "major"})]
    for step in range(LONG_DAY):
        action, details = kinds[step % 3] if step % 50 else ("mask", {"low": 3, "high": 7})
        is_wide = action != "position" and step % 20 == 0
        wells = () if is_wide else str(random.choice(plate.wells))
        work.add(Decision(action, wells, int(random.choice(pairs)), **details), author="benchmark")


def time_decisions(page, clock, prefix=""):
    page.keyboard.press("j")
    for name, until in ("decision: next peak", ""), ("decision: all z-scores", CURRENT):
        with clock.series(prefix + name) as times:
            for _ in range(REPEATS // 3):
                times.append(timed(page, key(page, "n"), until))
                settle(page, "idle")


def time_tuning(page, clock):
    for label in ("Stray reads α", "Width floor"):
        box = page.get_by_role("slider", name=label).bounding_box()
        x, y = box["x"] + box["width"] * 0.4, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        with clock.series(f"slider ({label}): open peak") as times:
            for step in range(1, REPEATS + 1):
                place = x + box["width"] * 0.3 * step / REPEATS
                times.append(timed(page, partial(page.mouse.move, place, y)))
        with clock.series(f"slider ({label}): all z-scores") as times:
            times.append(timed(page, page.mouse.up, CURRENT))
        settle(page, "idle")
    page.get_by_role("button", name="Reset").click()
    settle(page, "idle")


def once(page, clock, name, act, until=""):
    with clock.series(name) as times:
        times.append(timed(page, act, until))
    settle(page, "idle")


def key(page, name):
    return lambda: page.keyboard.press(name)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).click


def time_changes(page, clock):
    once(page, clock, "undo: all z-scores", key(page, "z"), CURRENT)
    once(page, clock, "preview of a swap in all wells", key(page, "Shift+S"))
    once(page, clock, "swap in all wells: all z-scores", key(page, "Enter"), CURRENT)
    once(page, clock, "exclude a well: all z-scores", key(page, "x"), CURRENT)
    once(page, clock, "list the colours", key(page, "q"))
    press(page, "q", "/")
    page.keyboard.type("B12")
    once(page, clock, "search", key(page, "Enter"))
    for method in "bayes", "kmeans", "plate":
        choose = partial(page.locator("select[data-act=method]").select_option, method)
        once(page, clock, f"switch to {method}: all z-scores", choose, CURRENT)


def time_tabs(page, clock):
    for title in ("Quality", "Signatures", "Compare", "Learn", "Inspect"):
        tab = page.get_by_role("tab", name=title, exact=True)
        shown = IDLE if title == "Quality" else f".{title.lower()}-open"  # its overview is a job
        once(page, clock, f"open the {title} tab", tab.click, shown)
        for section in SECTIONS.get(title, ()):
            once(page, clock, f"{section}, computed", button(page, section), IDLE)
        if title == "Learn":
            onward = page.get_by_role("button", name="Next: ")
            with clock.series("next lesson") as times:
                while onward.count():
                    times.append(timed(page, onward.click))


def time_dialogs(page, clock):
    for title in "Open", "History":
        once(page, clock, f"open the {title} dialog", button(page, title))
        press(page, "Escape")
    once(page, clock, "fit the peak shape", button(page, "Fit to this plate"), IDLE)
    press(page, "Escape")
    with clock.series("switch the theme") as times:
        times += [timed(page, page.locator("[data-act=theme]").click) for _ in range(2)]


def time_exports(page, clock):
    dialog = page.get_by_role("dialog")
    once(page, clock, "open the Export dialog", button(page, "Export"))
    boxes = dialog.locator("[data-act=export_format]").all()
    for previous, box in zip([None, *boxes], boxes, strict=False):
        box.check()
        if previous:
            previous.uncheck()
        answered(page)
        with clock.series(f"download, {box.get_attribute('data-value')}") as times:
            start = time.perf_counter()
            with page.expect_download() as download:
                dialog.get_by_role("button", name="Download").click()
            download.value.path()
            times.append(time.perf_counter() - start)
    press(page, "Escape")


if __name__ == "__main__":
    print_table("page", time_page(*sys.argv[1:2]))
