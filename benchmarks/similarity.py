"""Time and peak memory of `peaklens query` against files of simulated signatures.

python benchmarks/similarity.py [--signatures 100000] [--cases landmarks all_genes ...]

Each case is one process, after a small run that fills the compiler's cache. A file with all
12,328 genes takes 49 kB a signature in the temporary folder.
"""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from peaklens_core.io.formats.gct import write_gct
from peaklens_core.io.formats.gctx import COLUMNS, MATRIX, ROWS
from peaklens_core.plate.design import assay_for
from series import measure_process
from tables import print_table

LANDMARKS = assay_for("").genes["entrez"].tolist()
ALL_GENES = [*LANDMARKS, *map(str, range(10**6, 10**6 + 12_328 - len(LANDMARKS)))]
# The file's name and rows, and the genes that the query's two lists are drawn from.
CASES = {
    "landmarks": ("landmarks.gctx", LANDMARKS, LANDMARKS),
    "all_genes": ("all.gctx", ALL_GENES, LANDMARKS),
    "all_genes_ranked": ("all.gctx", ALL_GENES, ALL_GENES),
    "text": ("landmarks.gct", LANDMARKS, LANDMARKS),
}
BLOCK = 1000


def write_reference(path, genes, count):
    rng, ids = np.random.default_rng(0), [f"SIMULATED:{number}" for number in range(count)]
    if path.suffix == ".gct":
        values = rng.standard_normal((len(genes), count), np.float32)
        write_gct(path, values, pd.DataFrame(index=genes), pd.DataFrame(index=ids))
        return
    with h5py.File(path, "w") as file:
        file[f"{ROWS}/id"], file[f"{COLUMNS}/id"] = np.array(genes, "S"), np.array(ids, "S")
        matrix = file.create_dataset(MATRIX, (count, len(genes)), np.float32)
        for start in range(0, count, BLOCK):
            shape = min(BLOCK, count - start), len(genes)
            matrix[start : start + BLOCK] = rng.standard_normal(shape, np.float32)


def measure(folder, case, count):
    name, rows, genes = CASES[case]
    path = folder / f"{count}_{name}"
    if not path.exists():  # in another process: a child's peak memory starts from its parent's
        writer = multiprocessing.Process(target=write_reference, args=(path, rows, count))
        writer.start()
        writer.join()
    up, down = np.random.default_rng(1).choice(genes, (2, 50), replace=False).tolist()
    return measure_process(
        ["query", "--against", path, "--up", *up, "--down", *down, "--top", "0", "--quiet"]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--signatures", type=int, default=100_000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), "landmarks", 10)
        rows = {case: measure(Path(folder), case, args.signatures) for case in args.cases}
    print_table(
        f"{args.signatures:,} simulated signatures",
        pd.DataFrame(rows, ["Wall, s", "CPU, s", "Peak memory, MB"]).T,
    )


if __name__ == "__main__":
    main()
