"""A peak shape as the kernels need it: a table of its density at each distance along the grid."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from peaklens_core.deconvolution.kernel.grid import SLOT_VALUES, STRIDE, Grid, make_grid
from peaklens_core.deconvolution.kernel.likelihood import SMALLEST_DENSITY, exp2, log2
from peaklens_core.deconvolution.kernel.tiles import LANES, full, load, maximum, store
from peaklens_core.deconvolution.plate_model.lots import OFFSET, WEIGHT, WIDTH
from peaklens_core.deconvolution.student import student_height
from peaklens_core.settings import Parameters
from peaklens_core.support.parallel import filling_kernel

LOWEST, HIGHEST, WIDEST = 0.0, 18.0, 2.0  # log2
PHASES = 8  # places between two grid points at which a read can sit


def plate_grid(parameters: Parameters, level: int) -> Grid:
    """The `plate` method's grid, which depends on σ(x) alone."""
    return make_grid(replace(parameters, alpha_c=0, nu=0, ratio=0), level, LOWEST, HIGHEST, WIDEST)


def slot_sigmas(parameters: Parameters) -> np.ndarray:
    """σ at each read slot. It turns a density per log2 unit into the tables' units."""
    return np.minimum(parameters.sigma(SLOT_VALUES), WIDEST).astype(np.float32)


@lru_cache(maxsize=32)
def table_layout(
    grid: Grid, strides: tuple[int, ...] = (1, STRIDE)
) -> tuple[np.ndarray, np.ndarray]:
    """The offset at each entry of a shape table, and each read slot's rows in it (see `Mixture`).

    A density depends only on a read's distance from the peak along the grid. So all reads of one
    phase share a row, and start at different places in it.
    """
    points = len(grid.x)
    place = np.rint(np.clip(grid.slot_place, 0, points - 1) * PHASES).astype(int)
    offsets, starts, filled = [], [], 0
    for stride in strides:
        size, phases = points // stride, PHASES * stride
        whole, phase = np.divmod(place, phases)
        distance = (size - np.arange(2 * size)) * stride - stride // 2
        offsets.append((distance + np.arange(phases)[:, None] / PHASES).ravel() * grid.step)
        starts.append(filled + phase * 2 * size + size - whole)
        filled += len(offsets[-1])
    rows = np.column_stack([*starts, grid.nearest_point]).astype(np.uint32)
    return np.concatenate(offsets).astype(np.float32), rows


def layout_densities(shapes: np.ndarray, nu: float, grid: Grid) -> np.ndarray:
    """Each shape's table under `table_layout(grid)`, whose coarse part repeats the fine one."""
    distinct, where = _distinct_offsets(grid)
    return shape_densities(shapes, nu, distinct).take(where, axis=1)


@lru_cache(maxsize=32)
def _distinct_offsets(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    distinct, where = np.unique(table_layout(grid)[0], return_inverse=True)
    return np.pad(distinct, (0, -len(distinct) % LANES)), where


def shape_densities(shapes: np.ndarray, nu: float, offsets: np.ndarray) -> np.ndarray:
    """Each shape's density at float32 `offsets`, whose length is a multiple of 64."""
    out = np.empty((len(shapes), len(offsets)), np.float32)
    _fill_densities(shapes, nu, student_height(nu), offsets, out)
    return out


@filling_kernel
def _fill_densities(
    shapes: np.ndarray, nu: float, height: float, offsets: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(shapes)):
        for start in range(0, len(offsets), LANES):
            x = load(offsets, start)
            density = full(x, 0)
            for lot in shapes[row]:
                z = (x - lot[OFFSET]) * (1 / lot[WIDTH])
                bell = exp2(log2(1 + z * z * (1 / nu)) * (-(nu + 1) / 2))
                density = density + bell * (height * lot[WEIGHT] / lot[WIDTH])
            store(out[row], start, maximum(density, SMALLEST_DENSITY))
