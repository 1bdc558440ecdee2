"""Time and peak memory of `peaklens run` on 1 to 10 full plates.

python benchmarks/series.py [PLATE_FOLDER] [--counts 1 2 5 10] [-- options of peaklens run]

The series is one plate's files under several names. Without a folder, the plate is the real one
in PEAKLENS_REAL_DATA. Each count is one process, after one run that fills the compiler's cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAKE_PLATE = """
import sys
from pathlib import Path
import real_data
from peaklens_core.io.formats.lxb import write_lxb
for well, beads in real_data.load_beads(Path(sys.argv[1])).items():
    write_lxb(Path(sys.argv[2], f"{real_data.NAME}_{well}.lxb"), well, *beads)
"""


def place_plate(source, folder):
    """Done in another process: a child's peak memory starts from that of its parent."""
    if source:
        shutil.copytree(source, folder)
        return
    folder.mkdir()
    real = Path(os.environ["PEAKLENS_REAL_DATA"]).absolute()
    command = [sys.executable, "-c", MAKE_PLATE, real, folder]
    subprocess.run(command, check=True, cwd=Path(__file__).parent)


def link_plate(plate, root, number):
    name = f"SERIES{number:03d}_A375_24H_X1_B20"
    (root / name).mkdir(parents=True)
    for well in plate.glob("*.lxb*"):
        (root / name / f"{name}_{well.name.rpartition('_')[2]}").hardlink_to(well)
    for plate_map in plate.glob("*.map"):
        text = plate_map.read_text("utf-8").replace(
            plate.name.partition("_")[0], name.partition("_")[0]
        )
        (root / name / f"{name}.map").write_text(text, "utf-8")
    return root / name


def measure(plates, out, options):
    return measure_process(["run", *plates, "--out", out, *options, "--quiet", "--no-workspace"])


def measure_process(words, env=None, python=sys.executable, statuses=(0, 3)):
    """Wall seconds, CPU seconds and peak MB of one `peaklens` command. It may report findings."""
    start = time.perf_counter()
    command = [python, "-m", "peaklens", *words]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=env)
    _, ending, usage = os.wait4(process.pid, 0)
    wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
    if process.returncode not in statuses:
        raise SystemExit(f"peaklens {words[0]} ended with status {process.returncode}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return wall, usage.ru_utime + usage.ru_stime, megabytes


def main(words):
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plate", nargs="?", type=Path, help="a folder of LXB files")
    parser.add_argument("--counts", nargs="+", type=int, default=[1, 2, 5, 10])
    args, options = parser.parse_args(words[:split]), words[split + 1 :]
    if not (args.plate or os.environ.get("PEAKLENS_REAL_DATA")):
        parser.error("give a plate's folder, or set PEAKLENS_REAL_DATA")
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        place_plate(args.plate, root / "plate")
        plates = [link_plate(root / "plate", root / "raw", n) for n in range(max(args.counts))]
        measure(plates[:1], root / "warm", options)
        print("| Plates | Wall s | Wall s per plate | CPU s | Peak MB | Wall s to resume |")
        print("|---|---|---|---|---|---|")
        for count in args.counts:
            wall, cpu, peak = measure(plates[:count], root / "out", options)
            again, _, _ = measure(plates[:count], root / "out", options)
            shutil.rmtree(root / "out")
            cells = f"{wall:.1f} | {wall / count:.1f} | {cpu:.1f} | {peak:.0f} | {again:.1f}"
            print(f"| {count} | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
