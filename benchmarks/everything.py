"""Every figure of docs/benchmarks.md in one run, which takes about an hour.

    python benchmarks/everything.py [OTHER_PYTHON]

OTHER_PYTHON is that of `against.py`. Run it on a quiet machine.
"""

import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import plates
import real_data


def commands(plate, other):
    if other:
        yield "against.py", other
    yield from [("speed.py",), ("extremes.py",), ("similarity.py",), ("sessions.py", plate)]
    yield from [("zscores.py",), ("accuracy.py",), ("faults.py",)]
    yield from [("activity.py", "--seeds", "3"), ("activity.py", "--real")]
    yield "-m", "peaklens", "compare", plate, "--simulate", "--no-cache", "--quiet"


def main(other=None):
    print(f"Python {platform.python_version()} on {platform.machine()}")
    with tempfile.TemporaryDirectory() as folder:
        plate = plates.write(real_data.folder_or_exit(), "real", 0, Path(folder))
        failures = 0
        for first, *words in commands(plate, other):
            print(f"\n## {time.strftime('%X')}", first, *words, flush=True)
            script = Path(__file__).with_name(first) if first.endswith(".py") else first
            failures += bool(subprocess.call([sys.executable, script, *words]))
    return failures


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:2]))
