"""Time what must stay quick at the far end of its range: saved work, and refusing a huge plate.

python benchmarks/extremes.py
"""

import gc
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from peaklens_core import Decision, Workspace, analyze
from peaklens_core.io import limits
from peaklens_core.io.formats.lxb import write_lxb
from peaklens_core.simulation import demo_plate
from series import measure_process
from speed import in_own_process
from tables import print_table

COUNTS = 3000, 30_000


def time_decisions(root):
    """Each decision is a step of its own, as the explorer saves it."""
    result, rng, rows = analyze(demo_plate()), np.random.default_rng(0), {}
    plate = result.plate
    pairs = [color for color in plate.assay.colors if plate.assay.gene_count(color) == 2]
    kinds = [("position", {"major": 9.0}), ("no_call", {}), ("brighter", {"brighter": "major"})]
    for count in COUNTS:
        work = Workspace(root / str(count)).work(plate)
        with work.database.write() as connection:
            for step in range(count):
                action, details = kinds[step % 3]
                place = str(rng.choice(plate.wells)), int(rng.choice(pairs))
                decision = Decision(action, *place, **details).to_dict()
                work.append(connection, "decide", [decision], "benchmark", "benchmark")
        gc.collect()  # or the reading might be charged for what the writing left
        times = [time.perf_counter()]
        decisions = Workspace(root / str(count)).work(plate).decisions()
        times.append(time.perf_counter())
        curated = result.curate(decisions)
        times.append(time.perf_counter())
        curated.curate([*decisions, Decision("no_call", "A05", pairs[0])])
        rows[f"{len(decisions):,}"] = np.diff([*times, time.perf_counter()])
    return pd.DataFrame(rows, ["read, s", "apply, s", "apply one more, s"]).T


def write_huge_plate(folder):
    """Simulated wells, all one file, that together are just over the limit."""
    folder.mkdir()
    beads = np.arange(limits.READS_PER_PLATE // 384 + 1)
    write_lxb(first := folder.with_suffix(".lxb"), "A01", beads % 500 + 1, beads % 9973 + 1)
    for well in demo_plate().wells:
        (folder / f"SIMULATED_HUGE_24H_X1_B20_{well}.lxb").hardlink_to(first)


def main():
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        print_table("Saved decisions", in_own_process(time_decisions, root))
        in_own_process(write_huge_plate, root / "huge")
        words = "run", root / "huge", "--out", root / "out", "--no-workspace", "--quiet"
        refusal = measure_process(words, statuses=[1])
    columns = ["wall s", "CPU s", "peak MB"]
    print_table("Too many reads", pd.DataFrame([refusal], ["peaklens run refuses"], columns))


if __name__ == "__main__":
    main()
