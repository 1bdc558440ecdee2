"""Export one plate or thousands: what `peaklens run` does."""

from peaklens_core.series.outcomes import Outcome
from peaklens_core.series.running import run_series

__all__ = ["Outcome", "run_series"]
