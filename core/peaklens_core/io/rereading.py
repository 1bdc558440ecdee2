"""Reading a plate again without parsing its files, as long as none of them was touched."""

import json
import operator
from collections.abc import Callable
from pathlib import Path

import numpy as np

from peaklens_core.io.discovery.survey import Survey
from peaklens_core.io.reader import read_plate
from peaklens_core.plate.description import describe_plate, described_fields
from peaklens_core.plate.plate import Plate
from peaklens_core.support.cache import Arrays, load, store
from peaklens_core.support.parallel import Progress


def files_state(path: Path) -> tuple[Path, int, int]:
    """Changes when a file that `read_plate(path)` may use is added, removed, moved or touched."""
    survey = Survey.of(path)
    return survey.root, survey.stamps, survey.touched


def reread_plate(
    path: Path,
    name: str | None,
    cache: Path | None,
    progress: Progress,
    schedule: Callable[[Callable[[], None]], None] = operator.call,
) -> Plate:
    """`read_plate`, through the folder `cache`. `schedule` runs the storing, which can wait."""
    state = files_state(path)
    for key in (state, name), (state, None):  # the only plate there may be asked for by name, too
        stored = load(cache, "reads", key)
        if stored and name in (None, (plate := _plate(**stored)).name):
            return plate
    plate = read_plate(path, name=name, progress=progress)
    if not plate.problems:  # their cause may pass while the files stay as they are
        schedule(lambda: store(cache, "reads", (state, name), _arrays(plate)))
    return plate


def _arrays(plate: Plate) -> Arrays:
    text = json.dumps([plate.wells, plate.well_digests, describe_plate(plate)])
    return {"text": np.array(text.encode()), "values": plate.values, "offsets": plate.offsets}


def _plate(text: np.ndarray, values: np.ndarray, offsets: np.ndarray) -> Plate:
    wells, digests, described = json.loads(text.item())
    fields = described_fields(described)
    return Plate(
        wells=tuple(wells), values=values, offsets=offsets, well_digests=tuple(digests), **fields
    )
