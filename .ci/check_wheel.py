"""Use an installed copy as a new user would: `peaklens run`, then the demo in Chromium.

python .ci/check_wheel.py PATH_OF_THE_PEAKLENS_COMMAND [PLATE]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from browser import SAMPLE, chromium, open_tab, visit  # noqa: E402


def check(command, plate=SAMPLE):
    with tempfile.TemporaryDirectory() as folder:
        workspace = "--workspace", f"{folder}/workspace"
        run = [command, "run", plate, "--out", "out", "--format", "gct,report", "--quiet"]
        subprocess.run([*run, *workspace], check=True, cwd=folder)
        assert list(Path(folder).glob("out/*/*_ZSPC_*.gct"))
        serve = [command, "serve", "--no-browser", "--port", "0", *workspace]
        log = Path(folder, "server.log")
        with (
            log.open("w") as errors,
            subprocess.Popen(serve, cwd=folder, stdout=PIPE, stderr=errors, text=True) as process,
        ):
            try:
                url = process.stdout.readline().split()[3]
                server = SimpleNamespace(url=url, port=urlsplit(url).port, log=log)
                with chromium() as browser, visit(browser, server) as page:
                    page.locator(".queue button").first.wait_for()
                    open_tab(page, "Learn")
                    page.locator("math").first.wait_for()
            finally:
                process.kill()
    print("The installed copy runs a plate and serves the demo.")


if __name__ == "__main__":
    check(*sys.argv[1:])
