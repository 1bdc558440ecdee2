"""One colour, ahead of the plate: the open peak follows a slider or a decision at once."""

from dataclasses import replace

import numpy as np

from peaklens_core.analysis import Result
from peaklens_core.curation import curate_color
from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.calls import Calls
from peaklens_core.deconvolution.methods import Deconvolution
from peaklens_core.settings import Settings


def draft(
    result: Result, settings: Settings, decisions: tuple[Decision, ...], color: int
) -> Result:
    """`result` under other settings and decisions, in milliseconds.

    Only the calls of `color` mean anything, and the z-scores are still those of `result`.
    """
    if (settings, decisions) == (result.settings, result.decisions):
        return result
    plate, methods, source = result.plate, result.methods, result.source
    rows, genes = plate.assay.rows[color], len(plate.assay.genes)

    def in_place(calls: Calls) -> Calls:
        # Memory that is never written to costs nothing.
        arrays = {k: np.zeros((genes, *v.shape[1:]), v.dtype) for k, v in calls.arrays().items()}
        for name, values in calls.arrays().items():
            arrays[name][rows] = values
        return Calls(**arrays)

    if settings != result.settings:
        caller = methods.caller(settings)
        calls = in_place(caller.call(plate.color_reads(color)))
        source = Deconvolution(plate, methods.parameters(settings), caller, calls)
    own = [decision for decision in decisions if decision.color == color]
    calls = in_place(curate_color(source, color, own))
    return replace(result, settings=settings, decisions=decisions, source=source, calls=calls)
