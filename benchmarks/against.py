"""The cost of the real plate here and in another installation, measured in alternation.

    python benchmarks/against.py OTHER_PYTHON [--rounds 3]

OTHER_PYTHON is the interpreter of an environment in which another clone of Peaklens, such as the
last release, is installed as editable. Run it on a quiet machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

import page
import plates
import real_data
from series import link_plate, measure_process
from speed import in_own_process
from tables import print_table

SERIES = 4  # plates
# Uses only what every release has.
RETUNES = """
import json, statistics, sys, time
from peaklens_core import analyze, read_plate
result, seconds = analyze(read_plate(sys.argv[1])), {}
for method in "plate", "bayes":
    result, times = result.retune(method=method), []
    for alpha_c in 0.03, 0.04, 0.05:
        start = time.perf_counter()
        result.retune(alpha_c=alpha_c).zscores
        times.append(time.perf_counter() - start)
    seconds[f"Retune with {method}, wall s"] = statistics.median(times)
print(json.dumps(seconds))
"""


def measure_page(python, plate):
    place = subprocess.check_output([python, "-c", "import peaklens; print(peaklens.__file__)"])
    clone = SimpleNamespace(python=python, root=Path(os.fsdecode(place.strip())).parents[2])
    with tempfile.TemporaryDirectory() as folder, page.chromium() as browser:
        workspace = Path(folder, "dialog")
        with page.opened_from_dialog(browser, page.Clock(), workspace, plate, clone) as tab:
            opening = tab.evaluate(page.PAINTED, page.QUEUE) - tab.evaluate("window.started")
        uncompiled, start = {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}, time.perf_counter()
        with (
            page.serve(Path(folder, "first"), plate, env=uncompiled, clone=clone) as server,
            page.visit(browser, server, wait=False) as tab,
        ):
            tab.evaluate(page.PAINTED, page.QUEUE)
            first = time.perf_counter() - start
    return {
        "From the Open dialog to the queue, wall s": opening,
        "The first start of the page ever, to the queue, wall s": first,
    }


def measure_compare(python, plate):
    with tempfile.TemporaryDirectory() as empty:  # so that no fit is cached
        env = os.environ | {"PEAKLENS_WORKSPACE": empty}
        return measure_process(["compare", plate, "--quiet"], env, python)[0]


def measure(python, series, root):
    def run(folders, **variables):
        shutil.rmtree(root / "out", ignore_errors=True)
        words = "run", *folders, "--out", root / "out", "--no-workspace", "--quiet"
        return measure_process(words, os.environ | variables, python)

    with tempfile.TemporaryDirectory() as empty:
        first, _, _ = run(series[:1], NUMBA_CACHE_DIR=empty)
    wall, cpu, memory = run(series[:1])
    _, series_cpu, series_memory = run(series)
    return {
        "peaklens run, CPU s": cpu,
        "peaklens run, wall s": wall,
        "Each further plate, CPU s": (series_cpu - cpu) / (len(series) - 1),
        **json.loads(subprocess.check_output([python, "-c", RETUNES, series[0]])),
        "peaklens compare, wall s": measure_compare(python, series[0]),
        **in_own_process(measure_page, python, series[0]),
        "The first run ever, wall s": first,
        "Peak memory of one plate, MB": memory,
        "Peak memory of a series, MB": series_memory,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", help="the other installation's Python")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    pythons = {"other": args.other, "this": sys.executable}
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        plate = in_own_process(plates.write, real_data.folder_or_exit(), "real", 0, root / "plate")
        series = [link_plate(plate, root / "raw", number) for number in range(SERIES)]
        for python in pythons.values():  # fills each one's cache of compiled code
            measure_compare(python, page.SAMPLE)
            measure_process(
                [
                    "run",
                    page.SAMPLE,
                    "--out",
                    root / "warm",
                    "--replace",
                    "--no-workspace",
                    "--quiet",
                ],
                None,
                python,
            )
        rows = {
            (name, number): measure(python, series, root)
            for number in range(args.rounds)
            for name, python in pythons.items()
        }
    table = pd.DataFrame(rows).T.groupby(level=0).median().T
    print_table("Medians", table.assign(ratio=table["this"] / table["other"]))


if __name__ == "__main__":
    main()
