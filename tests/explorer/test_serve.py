"""Real servers, on the loopback interface only."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from tornado.websocket import websocket_connect

from browser import open_tab, settle, visit
from peaklens.cli import main
from peaklens_core import read_plate
from peaklens_core.workspace import Workspace
from small_plates import NAME, write_plate


def fetch(server, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", urlsplit(server.url).path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def session_content(server, **headers):
    """All that the server tells the session that a request with these headers starts."""
    _, page = fetch(server, **headers)
    token = re.search(r'"token":\s*"([^"]+)"', page)[1]

    async def pull():
        address = f"ws{server.url.removeprefix('http').rstrip('/')}/ws"
        link = await websocket_connect(address, subprotocols=["bokeh", token])
        assert "ACK" in await link.read_message()
        for part in ({"msgid": "1", "msgtype": "PULL-DOC-REQ"}, {}, {}):
            await link.write_message(json.dumps(part))
        while '"doc"' not in str(message := await link.read_message()):
            assert message is not None
        link.close()
        return message

    return page + asyncio.run(pull())


def test_plain_panel_serve_gives_data_only_to_local_requests(sample_server):
    assert "Signatures" in session_content(sample_server)
    for headers in ({"Host": "lab.example:5006"}, {"X-Forwarded-For": "192.0.2.7"}):
        content = session_content(sample_server, **headers)
        assert "Peaklens cannot open" in content
        assert "Signatures" not in content and "SIMULATED" not in content


@contextmanager
def peaklens_serve(folder, *options):
    """The command, run outside the checkout. Its "browser" only notes the address."""
    opener = folder / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{folder}/opened"\n')
    opener.chmod(0o700)
    command = [sys.executable, "-m", "peaklens", "serve", "--port", "0", *map(str, options)]
    env = os.environ | {"BROWSER": str(opener)}
    log = folder / "server.log"
    with log.open("w") as errors:
        run = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=errors)
    with run:
        try:
            url = re.search(r"http://\S+", run.stdout.readline().decode())[0]
            yield SimpleNamespace(url=url, port=urlsplit(url).port, pid=run.pid, log=log)
            run.send_signal(signal.SIGINT)
            assert run.wait(120) == 0 and "Traceback" not in log.read_text()
        finally:
            run.kill()


def test_a_login_signs_decisions_and_stays_inside_the_data_root(chromium_browser, tmp_path):
    plate, secret = write_plate(tmp_path / "data"), write_plate(tmp_path, label="SECRET", seed=1)
    workspace, hidden = Workspace(tmp_path / "work"), read_plate(secret)
    workspace.remember(hidden, secret)
    (tmp_path / "users.json").write_text('{"ana": "her password"}')
    options = plate, "--workspace", "work", "--data-root", "data", "--login", "users.json"
    with peaklens_serve(tmp_path, *options) as server:
        listening = [
            at.laddr.ip
            for at in psutil.Process(server.pid).net_connections()
            if at.status == "LISTEN"
        ]
        assert listening == ["127.0.0.1"] and fetch(server)[0] == 302
        with visit(chromium_browser, server, wait=False) as page:
            for password in ("a mistake", "her password"):
                page.get_by_label("Name").fill("ana")
                page.get_by_label("Password").fill(password)
                page.get_by_role("button", name="Log in").click()
                if password == "a mistake":
                    expect(page.get_by_role("alert")).to_contain_text("wrong")
            settle(page)
            page.goto(f"{server.url}?plate={hidden.digest[:12]}&well=A03")
            settle(page)
            expect(page.locator("button.plate")).to_contain_text(NAME)
            open_tab(page, "Quality")
            page.get_by_role("button", name="Exclude A03").click()
            expect(page.locator("#dropped")).to_contain_text("excluded by a curator")
            page.get_by_role("button", name="Open", exact=True).click()
            expect(page.locator("#recent")).to_contain_text(NAME)
            expect(page.locator("#recent")).not_to_contain_text("SECRET")
            expect(page.get_by_role("button", name="Up")).to_be_disabled()
    assert (tmp_path / "opened").read_text().strip() == server.url
    assert [decision.user for decision in workspace.work(read_plate(plate)).decisions()] == ["ana"]


@pytest.mark.parametrize(
    ("options", "users", "cause"),
    [
        (["missing"], "", "no such file or folder"),
        (["--data-root", "users.json"], "", "not a folder"),
        (["--port", "70000"], "", "from 0 to 65535"),
        (["--public-host", "lab.example"], "", "needs --login"),
        (
            ["--login", "users.json", "--data-root", "."],
            '{"ana": "secret"}',
            "out of the data root",
        ),
        (["--login", "mistyped.json"], "", "mistyped.json"),
        (["--login", "users.json"], "ana: secret", "not JSON"),
        (["--login", "users.json"], '"secret"', "each user a password"),
        (["--login", "users.json"], '{"ana": ""}', "each user a password"),
        (["--login", "users.json"], '{"guest": "secret"}', "guest"),
    ],
)
def test_a_bad_option_stops_it_before_it_listens(
    tmp_path, monkeypatch, capsys, options, users, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "users.json").write_text(users)
    assert main(["serve", "--no-browser", *options]) == 1
    assert cause in capsys.readouterr().err


def test_a_port_that_is_taken_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--no-browser", "--port", str(port)]) == 1
    assert f"Port {port} cannot be used" in capsys.readouterr().err
