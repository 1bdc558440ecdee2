"""Take the README's picture of the simulated demo plate: `python assets/screenshot.py`."""

import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))
from browser import answered, chromium, press, serve, settle, visit  # noqa: E402


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder) / "workspace") as server,
        chromium() as browser,
        visit(browser, server) as page,
    ):
        settle(page, "idle")
        press(page, "j", "a", "o")
        settle(page, "idle")
        answered(page)
        page.screenshot(path=HERE / "screenshot.png")


if __name__ == "__main__":
    main()
