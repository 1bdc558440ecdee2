"""Keeping a fitted plate model on disk, so that a plate reopens without the fit."""

import hashlib
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np

from peaklens_core.deconvolution.plate_model.caller import PlateModel
from peaklens_core.parallel import source_digest
from peaklens_core.plate import Plate
from peaklens_core.settings import Parameters

MOST_PLATES = 50  # about 5 MB each


def cached_model(folder: Path, plate: Plate, fit: Callable[[], PlateModel]) -> PlateModel:
    """The stored model of these reads and this design, or else `fit()`, which is then stored."""
    design = plate.assay.gene_colors.tolist(), plate.assay.ratio
    key = repr((plate.digest, design, source_digest(Path(__file__).parents[2])))
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.model.npz"
    with suppress(OSError, EOFError, ValueError, zipfile.BadZipFile), path.open("rb") as file:
        arrays = dict(np.load(file))
        return PlateModel(Parameters(*arrays.pop("parameters").tolist()), **arrays)
    model = fit()
    with suppress(OSError):  # a cache that cannot be written only costs time
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".model.npz", delete=False) as new:
            arrays = vars(model).copy()
            arrays["parameters"] = astuple(model.parameters)
            np.savez(new, **arrays)
        Path(new.name).replace(path)
        stored = sorted(folder.glob("*.model.npz"), key=lambda other: other.stat().st_mtime)
        for old in stored[:-MOST_PLATES]:
            old.unlink()
    return model
