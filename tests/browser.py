"""Driving the explorer in Chromium.

    with serve(tmp_path / "workspace") as server, chromium() as browser:
        with visit(browser, server, "?tab=quality") as page:
            ...

`visit` brings the server's token, so that plain addresses work afterwards. It fails
on a console error or a request that leaves the server.
"""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from tornado.httputil import url_concat

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample_data/plates/SIMULATED_SAMPLE_24H_X1_B20"
THIS_CLONE = SimpleNamespace(python=sys.executable, root=ROOT)
PATIENCE = 180  # seconds: the first start compiles the kernels, perhaps on a busy machine
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PAGE_CLOSED = {"tornado.iostream.StreamClosedError", "tornado.websocket.WebSocketClosedError"}

expect.set_options(timeout=60_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(process, port):
    """Whether the process came to listen on a loopback port."""
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        time.sleep(0.02)
    return False


class Server:
    """`panel serve explorer` on a free loopback port. Its token outlives a restart."""

    def __init__(self, workspace, path=None, options=(), env=None, clone=THIS_CLONE):
        self.port = free_port()
        self.workspace = Path(workspace)
        self.workspace.parent.mkdir(parents=True, exist_ok=True)
        self.log = self.workspace.with_name(f"server-{self.port}.log")
        self.url = f"http://127.0.0.1:{self.port}/explorer"
        self.token = secrets.token_hex()
        own = {"PEAKLENS_WORKSPACE": str(workspace), "PEAKLENS_TOKEN": self.token}
        self._env = os.environ | own | (env or {})
        self._command = [
            *(clone.python, "-m", "panel", "serve", str(clone.root / "explorer")),
            *("--address", "127.0.0.1", "--port", str(self.port), *options),
            *(("--args", str(path)) if path else ()),
        ]

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, env=self._env, stdout=log, stderr=log)
        if not wait_for_port(self.process, self.port):
            self.kill()
            raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def kill(self):
        """Stop the server with no chance to clean up."""
        self.process.kill()
        self.process.wait()


@contextmanager
def serve(workspace, path=None, *, options=(), env=None, clone=THIS_CLONE):
    """A server for the plate at `path`, or for the demo. Its log must hold no traceback."""
    server = Server(workspace, path, options, env, clone)
    server.start()
    try:
        yield server
    finally:
        server.kill()
    assert_clean_log(server)


@contextmanager
def peaklens_serve(folder, *options, command=(sys.executable, "-m", "peaklens")):
    """The command, run with `folder` as its home. Its "browser" only notes what it is given."""
    opener = folder / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{folder}/opened"\n')
    opener.chmod(0o700)
    words = [*command, "serve", "--port", "0", *map(str, options)]
    env = os.environ | {"BROWSER": str(opener), "HOME": str(folder)}
    log = folder / "server.log"
    with log.open("w") as errors:
        # A shell's background job ignores Ctrl+C, and the server would inherit that.
        as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        streams = {"stdout": subprocess.PIPE, "stderr": errors}
        run = subprocess.Popen(words, cwd=folder, env=env, preexec_fn=as_in_a_terminal, **streams)
    with run:
        try:
            link = re.search(r"http://\S+", run.stdout.readline().decode())[0]
            url, _, token = link.partition("?token=")
            port = urlsplit(url).port
            yield (server := SimpleNamespace(url=url, token=token, port=port, pid=run.pid, log=log))
            run.send_signal(signal.SIGINT)
            assert run.wait(PATIENCE) == 0
            assert_clean_log(server)
        finally:
            run.kill()


def assert_clean_log(server):
    """Tornado logs a traceback if a page closes in mid-message. Any other one is a fault."""
    log = server.log.read_text()
    errors = re.findall(r"^Traceback .*\n(?:[ \t].*\n)*([\w.]*)", log, re.MULTILINE)
    assert set(errors) <= PAGE_CLOSED, log


@contextmanager
def chromium():
    """The Chromium or Chrome on PATH, or else Playwright's own."""
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        program = next(found, playwright.chromium.executable_path)
        if not Path(program).exists():
            pytest.skip("install Chromium, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def visit(browser, server, query="", *, size=(1440, 900), dark=False, guide=False, wait=True):
    """A new browser session. With `wait`, it is handed over once results are current."""
    context = browser.new_context(
        viewport={"width": size[0], "height": size[1]}, color_scheme="dark" if dark else "light"
    )
    context.set_default_timeout(PATIENCE * 1000)
    if not guide:
        context.add_init_script("location.host && localStorage.setItem('peaklens-guided', 'yes')")
    page, faults = context.new_page(), []
    own = (f"http://127.0.0.1:{server.port}/", "data:", "blob:")
    page.on("console", lambda note: note.type == "error" and faults.append(note.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    try:
        page.goto(url_concat(server.url + query, {"token": server.token} if server.token else {}))
        assert_clean_log(server)
        if wait:
            settle(page)
        yield page
        assert not faults, faults
    finally:
        context.close()


def answered(page):
    """Wait until the server has answered every key and click so far, and that is painted."""
    page.wait_for_function("window.peaklens?.answered() && peaklens.drawn()")


def settle(page, state="current"):
    """Wait until the z-scores are "current", or until all background work is "idle"."""
    answered(page)
    page.locator(f"#status[data-{state}=yes]").wait_for(state="attached")


def press(page, *keys):
    """Press keys without a pause between them, then wait for the answer."""
    for key in keys:
        page.keyboard.press(key)
    answered(page)


def open_tab(page, title):
    page.get_by_role("tab", name=title, exact=True).click()
    answered(page)
