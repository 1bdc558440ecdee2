"""Simulated reads and plates, whose true peak positions are known."""

from peaklens_core.simulation.beads import Beads, SimulatedPlate, draw_reads
from peaklens_core.simulation.plates import Knockdown, demo_plate, demo_plates, simulate_plate

__all__ = [
    "Beads",
    "Knockdown",
    "SimulatedPlate",
    "demo_plate",
    "demo_plates",
    "draw_reads",
    "simulate_plate",
]
