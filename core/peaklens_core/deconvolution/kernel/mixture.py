"""How the reads of one colour arise, as the kernel is told it."""

from typing import NamedTuple

import numpy as np

from peaklens_core.deconvolution.kernel.background import Background
from peaklens_core.support.parallel import inner_kernel


class Mixture(NamedTuple):
    """Two peaks and the strays.

    The density of a read in slot `s` under a peak at grid point `j` is `major[rows[s, 0] + j]`,
    and at coarse point `k` it is `major[rows[s, 1] + k]`; likewise for `minor`. `rows[s, 2]` is
    the grid point nearest the read. The stray density is the well's background times
    `stray[s, 0]`, plus `stray[s, 1]`.
    """

    major: np.ndarray
    minor: np.ndarray
    rows: np.ndarray  # uint32
    stray: np.ndarray  # float32
    share: float  # of the major gene; 1 if it is alone
    alpha_c: float
    counted: bool  # whether to sum over bead counts, as Qiu et al. do, or fix the shares
    narrowest: float  # peak, in the grid's peak widths
    is_compact: bool = False  # No peak has humps so far apart that one could pass for the whole.


@inner_kernel
def stray_density(mixture: Mixture, background: Background, well: int, slot: int) -> float:
    everywhere = background.density[well, background.slot_bin[slot]] * mixture.stray[slot, 0]
    return everywhere + mixture.stray[slot, 1]
