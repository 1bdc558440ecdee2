"""The real plate that tests and benchmarks share."""

import numpy as np

from peaklens_core.design import assay_for
from peaklens_core.io.plate_map import read_plate_map
from peaklens_core.plate import Plate, WellReads

NAME = "LJP009_A375_24H_X1_B20"


def load_beads(folder):
    """Well -> (colour, linear intensity) of every bead."""
    packed = np.load(folder / f"{NAME}.beads.npz")
    counts = packed["counts"].reshape(-1, 501)
    intensities = np.split(np.cumsum(packed["steps"], dtype=np.int64), counts.sum(1).cumsum()[:-1])
    return {
        str(well): (np.repeat(np.arange(501), per_color), values)
        for well, per_color, values in zip(packed["wells"], counts, intensities, strict=True)
    }


def load_plate(folder):
    reads = {well: WellReads.from_beads(*beads) for well, beads in load_beads(folder).items()}
    annotations = read_plate_map(folder / f"{NAME}.map", NAME)
    return Plate.from_wells(NAME, reads, assay_for(NAME), annotations)
