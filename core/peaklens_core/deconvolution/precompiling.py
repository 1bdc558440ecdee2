"""Compiling the slowest kernels in a second process, while the first is busy with the others.

Numba compiles one function at a time in a process. The two share their work through its cache.
"""

import atexit
import gc
import subprocess
import sys
from contextlib import suppress

import numpy as np

from peaklens_core.deconvolution.bayes import BayesCaller
from peaklens_core.deconvolution.calls import GROSS
from peaklens_core.deconvolution.kernel import solver
from peaklens_core.deconvolution.kernel.background import flat_background
from peaklens_core.deconvolution.kernel.grid import read_slots
from peaklens_core.deconvolution.kernel.quantiles import hump_medians, mass_beyond
from peaklens_core.methods import BAYES, KMEANS, PLATE_MODEL
from peaklens_core.plate.plate import ColorReads
from peaklens_core.settings import Parameters
from peaklens_core.support.parallel import thread_count


def compile_beside(*methods: str) -> subprocess.Popen[bytes] | None:
    """On a first start with a spare core, compile these methods' kernels there, in this order."""
    if thread_count() == 1 or not solver.awaits_compilation():
        return None
    with suppress(OSError):  # then this process compiles them
        quiet = subprocess.DEVNULL
        # With -P, no file in the user's working folder can stand in for a library.
        command = [sys.executable, "-P", "-m", __name__, *methods]
        helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(helper.wait)
        atexit.register(helper.kill)
        return helper
    return None


def compile_method(method: str) -> None:
    """Call one histogram with the types of argument that a plate will bring."""
    reads = ColorReads(0, np.array([8, 9], np.float32), np.array([0, 2]))
    if method == KMEANS.name:
        from peaklens_core.deconvolution.classic import flips, kmeans

        kmeans.call_reads(reads.values)
        flips.find_flips(*np.ones((2, 2, flips.MIN_WELLS)))
    elif method in (BAYES.name, PLATE_MODEL.name):
        caller = BayesCaller(None, flat_background(1), Parameters())
        mixture = caller.mixture(0, 0, read_slots(reads.values))._replace(
            counted=method == BAYES.name
        )
        found = solver.solve(reads, caller.grid(0), mixture, caller.background, caller.prior(0))
        quantiles = found.posteriors.quantiles
        mass_beyond(quantiles, hump_medians(quantiles), GROSS)
        solver.prior_masses(caller.grid(0), caller.prior(0)[:, 0])


if __name__ == "__main__":
    gc.freeze()
    for name in sys.argv[1:]:
        compile_method(name)
