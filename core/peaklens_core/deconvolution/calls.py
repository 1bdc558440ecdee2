"""What every method returns."""

import threading
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from peaklens_core.plate.plate import ColorReads, Plate
from peaklens_core.support.parallel import Progress, map_threads, silent
from peaklens_core.support.statistics import REACH_90

# A posterior is kept as its quantiles at these levels. They crowd into the tails, because a
# small second hump decides how far a z-score can go.
_LOWER = (0.0005, 0.002, 0.006, 0.014, 0.028, 0.05, 0.09, 0.15, 0.225, 0.31, 0.403)
LEVELS = np.array([*_LOWER, 0.5, *(1 - level for level in reversed(_LOWER))])
LEVEL_WEIGHTS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])
LOW, MEDIAN, HIGH = 5, 11, 17  # where 5%, 50% and 95% stand in LEVELS
GROSS = 0.5  # log2; a call that is further off than this is wrong


@dataclass(frozen=True, eq=False)
class Calls:
    """Peak estimates in each well's raw log2 units, as float32 arrays of genes × wells.

    The rows are the genes of one colour (major first) or of the whole assay. NaN means no call.
    Methods without a posterior fill `position` and `sd` only.
    """

    position: np.ndarray
    sd: np.ndarray  # posterior sd, or the standard error of a point estimate
    quantiles: np.ndarray | None = None  # genes × wells × LEVELS
    mean: np.ndarray | None = None
    flip: np.ndarray | None = None  # posterior chance that the two genes are the other way round

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that are filled."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def copy(self, rows: slice = slice(None)) -> Calls:
        return Calls(**{name: value[rows].copy() for name, value in self.arrays().items()})

    def interval(self, row: int, well: int) -> tuple[float, float]:
        """The central 90% interval of one value."""
        if self.quantiles is not None:
            return float(self.quantiles[row, well, LOW]), float(self.quantiles[row, well, HIGH])
        centre, reach = float(self.position[row, well]), REACH_90 * float(self.sd[row, well])
        return centre - reach, centre + reach


class Caller(Protocol):
    """A method, set up for one plate."""

    def call(self, reads: ColorReads) -> Calls:
        """Call one colour in every well. A curator may have masked some of its reads."""


def call_plate(caller: Caller, plate: Plate, progress: Progress = silent) -> Calls:
    """Call every colour that holds genes."""
    whole: dict[str, np.ndarray] = {}
    genes, lock = len(plate.assay.genes), threading.Lock()

    def call(color: int) -> None:
        for name, values in caller.call(plate.color_reads(color)).arrays().items():
            with lock:  # whichever colour is first shows which fields the method fills
                if name not in whole:
                    whole[name] = np.empty((genes, *values.shape[1:]), np.float32)
            whole[name][plate.assay.rows[color]] = values

    map_threads(call, plate.assay.colors, "Calling peaks", progress)
    return Calls(**whole)
