"""Time every feature through Python, the command line and the page, as Markdown tables.

    python benchmarks/speed.py [--inputs demo real tenfold] [--interfaces python command page]

`demo` is the simulated demo plate, `real` the plate in PEAKLENS_REAL_DATA, and `tenfold` that
plate with each bead ten times. Run it on a quiet machine.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import plates
import real_data
from page import time_page
from peaklens_core import (
    Decision,
    Parameters,
    analyze,
    combine,
    evaluation,
    inspect_peak,
    read_plate,
    signatures,
)
from peaklens_core.deconvolution.shape_fit import fit_peak_shape
from peaklens_core.export import FORMATS, export
from peaklens_core.export.manifest import read_manifest
from peaklens_core.io.formats.lxb import write_lxb
from peaklens_core.review.triage import review_queue
from peaklens_core.simulation import demo_plate
from series import measure_process
from tables import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import literal


def write_input(name, root):
    """The input as a folder of LXB files."""
    if name == "real":
        return plates.write(real_data.folder_or_exit(), "real", 0, root)
    if name == "demo":
        plate, copies = demo_plate(), 1
    else:
        plate, copies = real_data.load_plate(real_data.folder_or_exit()), 10
    folder = root / plate.name
    folder.mkdir(parents=True)
    plate.annotations.to_csv(folder / f"{plate.name}.map", sep="\t")
    colors = np.arange(len(plate.counts))
    for well, counts in zip(plate.wells, plate.counts.T, strict=True):
        intensities = 2 ** np.concatenate([plate.reads(well, color) for color in colors])
        beads = (np.tile(column, copies) for column in (colors.repeat(counts), intensities))
        write_lxb(folder / f"{plate.name}_{well}.lxb", well, *beads)
    return folder


def thinned_replicate(plate):
    """The plate without every tenth read, under a replicate's name."""
    kept = np.arange(len(plate.values)) % 10 > 0
    return replace(
        plate,
        name=plate.name.replace("_X1_", "_X2_"),
        values=plate.values[kept],
        offsets=plate.offsets - (plate.offsets + 9) // 10,
        well_digests=tuple(digest[::-1] for digest in plate.well_digests),
    )


def time_python(folder, root):
    rows = {}

    def timed(name, work, repeats=3):
        """The median of some runs. `work` gets the run's number, so that it can avoid caches."""
        times = []
        for number in range(repeats):
            start, cpu = time.perf_counter(), time.process_time()
            output = work(number)
            times.append((time.perf_counter() - start, time.process_time() - cpu))
            if times[-1][0] > 8:
                break
        rows[name] = np.median(times, axis=0)
        return output

    plate = timed("read_plate", lambda _: read_plate(folder))
    result = timed("analyze", lambda _: analyze(plate))
    analyze(plate, cache=root / "cache")
    timed("analyze, cached", lambda _: analyze(plate, cache=root / "cache"))
    timed("retune(alpha_c)", lambda k: result.retune(alpha_c=0.03 + k / 100))
    timed("retune(alpha_c), bayes", lambda k: result.retune(method="bayes", alpha_c=0.03 + k / 100))
    for method in "kmeans", "agmm", "gmm":
        timed(f"analyze, {method}", lambda _, method=method: analyze(plate, method=method))
    timed("curate, one swap", lambda k: result.curate([Decision("swap", "A05", 20 + k)]))
    timed(
        "curate, a colour masked",
        lambda k: result.curate([Decision("mask", (), 20 + k, low=3, high=6)]),
    )
    timed(
        "curate, a well excluded", lambda k: result.curate([Decision("exclude_well", f"B0{k + 5}")])
    )
    timed("a colour's arrangements", lambda k: result.uncurated.of_color(30 + k).arrangements)
    timed("inspect_peak", lambda k: inspect_peak(result, "A05", 20 + k))
    tuned = [result.retune(alpha_c=0.01 + k / 100) for k in range(3)]
    timed("review_queue", lambda k: review_queue(tuned[k]).peaks())
    compound = signatures.compounds(plate)[0]
    answers = {
        "verdict, with the activity test": signatures.verdict,
        "overview": signatures.overview,
        "neighbors": signatures.neighbors,
        "similar": lambda own: signatures.similar(signatures.compound_query(own, compound), own),
        "to_anndata": lambda own: own.to_anndata(),
    }
    for name, answer in answers.items():
        timed(name, lambda k, answer=answer: answer(tuned[k]))
    for name in FORMATS:
        timed(
            f"export, {name}",
            lambda k, name=name: export(tuned[k], root / f"{name}{k}", formats=[name]),
        )

    replicate = thinned_replicate(plate)
    other = analyze(replicate)
    timed("combine, two replicates", lambda k: combine([tuned[k], other]))
    timed(
        "analyze, with a replicate",
        lambda _: analyze(replace(plate), replicates=[replace(replicate)]),
    )
    timed("fit_peak_shape", lambda _: fit_peak_shape(plate))
    scored = timed("score_plate", lambda _: evaluation.score_plate(result.deconvolver), 1)
    timed("compare_calls", lambda _: evaluation.compare_calls(result.deconvolver).table())
    timed("retrieve", lambda _: evaluation.retrieve([scored], "doses"))

    x, colors = np.arange(-4, 20.01, 1 / 16), plate.assay.colors[1:6]
    samples = [plate.reads("A05", color) for color in colors]

    def dense(k):
        background = np.full(len(samples[k]), 1 / 15)
        return literal.log_likelihood(samples[k], x, Parameters(), background)

    timed("one histogram, literal NumPy", dense, len(samples))
    table = pd.DataFrame(rows, ["wall s", "CPU s"]).T
    whole = (
        table.loc["one histogram, literal NumPy", "CPU s"]
        * len(plate.assay.colors)
        * len(plate.wells)
    )
    retunes = table.index.str.startswith("retune")
    return table.assign(**{"times faster than literal": whole / table["CPU s"][retunes]})


def time_command(folder, root):
    def run(name, *options, **variables):
        words = "run", folder, "--out", root / name, "--no-workspace", "--quiet", *options
        return measure_process(words, os.environ | variables)

    def manifest(name):
        return next((root / name).glob("*/manifest.json"))

    def files(name):
        return read_manifest(manifest(name))["files"]

    run("warm")
    # A child's peak memory is at least its parent's, which hides that of so small a command.
    rows = {"--help": (*measure_process(["--help"])[:2], np.nan), "run": run("default")}
    rows |= {f"run --method {m}": run(m, "--method", m) for m in ("bayes", "kmeans", "agmm")}
    rows["run --format all"] = run("all", "--format", "all")
    rows["run, already done"] = run("default")
    rows["repeat"] = measure_process(
        ["repeat", manifest("default"), "--out", root / "again", "--quiet"]
    )
    rows["compare"] = measure_process(["compare", folder, "--quiet", "--no-cache"])
    (root / "workspace").mkdir()
    saved = "--workspace", root / "workspace"
    rows["query"] = measure_process(["query", folder, "--well", "A05", *saved, "--quiet"])
    rows["history"] = measure_process(["history", folder, *saved])
    rows["run, first ever"] = run("first", NUMBA_CACHE_DIR=str(root / "compiled"))
    rows["run, one thread"] = run("thread", PEAKLENS_THREADS="1")
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    if platform.machine() in ("x86_64", "AMD64"):
        run("warm AVX2", **avx2)
        rows["run, AVX2 alone"] = run("AVX2", **avx2)
        if files("AVX2") != files("default"):
            print("With AVX2 alone, the exported files are not the same bytes.")
    if files("default") != files("thread"):
        raise SystemExit("The exported files depend on the number of threads.")
    return pd.DataFrame(rows, ["wall s", "CPU s", "peak MB"]).T


INTERFACES = {
    "command": time_command,
    "python": time_python,
    "page": lambda folder, _: time_page(folder),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    inputs = ["demo", "real", "tenfold"]
    parser.add_argument("--inputs", nargs="+", choices=inputs, default=inputs)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    args = parser.parse_args()
    for name in args.inputs:
        with tempfile.TemporaryDirectory() as temporary:
            folder = in_own_process(write_input, name, Path(temporary) / "raw")
            for interface in args.interfaces:
                table = in_own_process(measure, interface, folder, Path(temporary) / interface)
                print_table(f"{name}: {interface}", table)


def measure(interface, folder, root):
    return INTERFACES[interface](folder, root)


def in_own_process(function, *arguments):
    """So that no measurement inherits another's memory or caches."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    main()
