"""One peak in full, for drawing."""

from dataclasses import dataclass

import numpy as np

from peaklens_core.analysis import Result
from peaklens_core.curation import masked_reads
from peaklens_core.deconvolution.posterior import PeakPosterior, PosteriorCaller
from peaklens_core.settings import Settings


@dataclass(frozen=True, eq=False)
class Peak:
    """The reads of one colour in one well, in raw log2 units, and their posterior."""

    well: str
    color: int
    reads: np.ndarray  # those in use
    masked: np.ndarray  # those that a curator brushed out
    posterior: PeakPosterior  # the model's own, before swaps and placed positions


def inspect_peak(result: Result, well: str, color: int, settings: Settings | None = None) -> Peak:
    """The posterior of one histogram, in a few milliseconds.

    `settings` previews another model without recomputing the plate. Methods that have no
    posterior of their own show the `bayes` one.
    """
    settings = settings or result.settings
    if settings.method != "plate":
        settings = settings.changed(method="bayes")
    caller = result.methods.caller(settings)
    assert isinstance(caller, PosteriorCaller)
    plate, index = result.plate, result.plate.well_index(well)
    plate.assay.gene_count(color)
    reads, masked = plate.color_reads(color), masked_reads(plate, color, result.decisions)
    kept = reads.keep(~masked).well(index)
    posterior = caller.explain(kept, color, index)
    return Peak(plate.wells[index], color, kept, reads.keep(masked).well(index), posterior)
