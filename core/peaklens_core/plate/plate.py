"""One plate's reads, as flat arrays with offsets."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from peaklens_core.errors import InputError
from peaklens_core.findings import Finding
from peaklens_core.plate.assay import COLOR_SLOTS, Assay
from peaklens_core.plate.sorting import sorted_reads
from peaklens_core.plate.wells import well_name
from peaklens_core.support.html import fact_table
from peaklens_core.support.once import Once
from peaklens_core.support.parallel import filling_kernel

OTHER_NAME_COLUMNS = ("pert_mfc_desc", "cmap_name", "compound_aliases")


class WellReads(NamedTuple):
    """The usable reads of one well, sorted by colour and then by intensity."""

    values: np.ndarray  # float32 log2 intensity
    counts: np.ndarray  # reads per colour
    digest: str  # the same for the same reads, whatever file or order they came in

    @classmethod
    def from_beads(cls, colors: np.ndarray, intensities: np.ndarray) -> WellReads:
        """Keep the beads with a colour from 1 to 500 and a positive linear intensity."""
        pairs, values, counts = sorted_reads(np.asarray(colors), np.asarray(intensities))
        return cls(values, counts, hashlib.sha256(pairs.data).hexdigest())


class ColorReads(NamedTuple):
    """One colour in every well. Well `w` has `values[offsets[w]:offsets[w + 1]]`, ascending."""

    color: int
    values: np.ndarray  # float32 log2 intensity
    offsets: np.ndarray  # int64, starting at 0

    def well(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def keep(self, wanted: np.ndarray) -> ColorReads:
        """Only the reads where `wanted` is true."""
        kept_before = np.concatenate([[0], np.cumsum(wanted)])
        return ColorReads(self.color, self.values[wanted], kept_before[self.offsets])


class Source(NamedTuple):
    """A file that a plate was read from."""

    name: str
    sha256: str


class Problem(NamedTuple):
    """A file that was left out, and why."""

    file: str
    cause: str


@dataclass(frozen=True, eq=False, repr=False)
class Plate:
    """The reads of a plate with its design and plate map.

    `annotations` is the plate map: one row per well, in the order of `wells`, with text values
    and "" for missing ones. It has at least the columns in `ANNOTATION_COLUMNS`.
    """

    name: str
    wells: tuple[str, ...]
    values: np.ndarray  # float32 log2 intensity, ordered by colour, well and intensity
    offsets: np.ndarray  # colour c of well w starts at offsets[c * len(wells) + w]
    well_digests: tuple[str, ...]
    assay: Assay
    annotations: pd.DataFrame
    sources: tuple[Source, ...] = ()
    problems: tuple[Problem, ...] = ()
    findings: tuple[Finding, ...] = ()  # about its files, its plate map and its design
    unlisted: tuple[str, ...] = ()  # the wells that its plate map lacks, if it has a map

    ANNOTATION_COLUMNS = ("pert_type", "pert_iname", "pert_dose", "pert_dose_unit")

    @classmethod
    def from_wells(
        cls,
        name: str,
        reads: Mapping[str, WellReads],
        assay: Assay,
        annotations: pd.DataFrame | None = None,
        sources: tuple[Source, ...] = (),
        problems: tuple[Problem, ...] = (),
    ) -> Plate:
        """Join wells into a plate. `annotations` is indexed by well name and may lack some."""
        wells = tuple(sorted(reads))
        counts = np.stack([reads[well].counts for well in wells], axis=1)
        offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
        values = np.empty(offsets[-1], np.float32)
        for index, well in enumerate(wells):
            starts = offsets[index : -1 : len(wells)].copy()
            _scatter(reads[well].values, reads[well].counts, starts, values)
        table = annotations_for(wells, pd.DataFrame() if annotations is None else annotations)
        digests = tuple(reads[well].digest for well in wells)
        return cls(name, wells, values, offsets, digests, assay, table, sources, problems)

    def __repr__(self) -> str:
        return f"<Plate {self.name}: {len(self.wells)} wells, {len(self.values):,} reads>"

    def _repr_html_(self) -> str:
        assay, treated = self.assay, ~(self.is_vehicle | self.is_assay_control)
        treatments = set(self.annotations["pert_iname"][treated]) - {""}
        rows = [
            ("Wells", f"{len(self.wells)}, of which {self.is_vehicle.sum()} hold only vehicle"),
            ("Treatments", str(len(treatments))),
            ("Reads", f"{len(self.values):,}"),
            ("Genes", f"{len(assay.genes)} on {len(assay.colors)} colours"),
            ("Design", assay.origin),
            *(("Left out", f"{file}: {cause}") for file, cause in self.problems),
            *((found.label, found.text) for found in self.findings),
        ]
        return fact_table(f"Plate {self.name}", rows)

    @cached_property
    def digest(self) -> str:
        """The plate's identity. It depends on the reads and their wells alone."""
        return plate_digest(self.wells, self.well_digests)

    @cached_property
    def derived(self) -> Once:
        """What later stages make of this plate alone."""
        return Once()

    @cached_property
    def counts(self) -> np.ndarray:
        """Reads per colour and well, shape (501, wells)."""
        return np.diff(self.offsets).reshape(COLOR_SLOTS, len(self.wells))

    @cached_property
    def median_counts(self) -> np.ndarray:
        """Each well's median reads per colour, among the colours that hold genes."""
        return np.median(self.counts[list(self.assay.colors)], axis=0)

    @cached_property
    def is_vehicle(self) -> np.ndarray:
        """Whether each well holds only the vehicle."""
        return self._pert_type_starts("ctl_vehicle")

    @cached_property
    def is_assay_control(self) -> np.ndarray:
        """Whether each well tests the assay itself. Such wells never enter normalisation."""
        return self._pert_type_starts("lma_")

    @cached_property
    def is_listed(self) -> np.ndarray:
        """Whether the plate map lists each well. Without a map, all count as listed."""
        return ~np.isin(self.wells, self.unlisted)

    @cached_property
    def is_failed_in_map(self) -> np.ndarray:
        """Whether the plate map's `qc_pass` says that each well failed Broad's quality control."""
        passed = self.annotations.get("qc_pass", pd.Series("", self.annotations.index))
        return passed.str.lower().isin(["0", "0.0", "false", "no"]).to_numpy(bool)

    @cached_property
    def other_names(self) -> tuple[tuple[str, ...], ...]:
        """For each well, the names that the map gives its treatment besides `pert_iname`."""
        table = self.annotations.reindex(columns=["pert_iname", *OTHER_NAME_COLUMNS], fill_value="")
        return tuple(_further_names(*row) for row in table.itertuples(index=False))

    def well_index(self, well: str) -> int:
        """Where a well, written `A1` or `A01`, stands in `wells`."""
        name = well_name(well)
        if name not in self._well_indices:
            raise InputError(f"Plate {self.name} has no well '{well}'.")
        return self._well_indices[name]

    def color_reads(self, color: int) -> ColorReads:
        offsets = self.offsets[color * len(self.wells) : (color + 1) * len(self.wells) + 1]
        return ColorReads(color, self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def reads(self, well: str, color: int) -> np.ndarray:
        """The log2 intensities of one colour in one well, ascending."""
        return self.color_reads(color).well(self.well_index(well))

    @cached_property
    def _well_indices(self) -> dict[str | None, int]:
        return {well: index for index, well in enumerate(self.wells)}

    def _pert_type_starts(self, prefix: str) -> np.ndarray:
        return self.annotations["pert_type"].str.lower().str.startswith(prefix).to_numpy(bool)


def plate_digest(wells: Sequence[str], well_digests: Sequence[str]) -> str:
    """Saved work is kept under this, so its value must never change."""
    lines = map(":".join, zip(wells, well_digests, strict=True))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def annotations_for(wells: tuple[str, ...], table: pd.DataFrame) -> pd.DataFrame:
    """`table`, which is indexed by well name, in the form of `Plate.annotations`."""
    columns = list(dict.fromkeys([*table.columns, *Plate.ANNOTATION_COLUMNS]))
    table = table.reindex(index=list(wells), columns=columns).astype(object)
    return table.where(table.notna(), "").astype(str).rename_axis("well")


def _further_names(own: str, *lists: str) -> tuple[str, ...]:
    names = {name.strip().casefold(): name.strip() for name in re.split("[;|]", ";".join(lists))}
    return tuple(name for key, name in names.items() if key not in ("", own.casefold()))


@filling_kernel
def _scatter(values: np.ndarray, counts: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    read = 0
    for color in range(len(counts)):
        own, target = values[read : read + counts[color]], out[starts[color] :]
        for step in range(len(own)):  # From zero, so that it compiles to a block copy.
            target[step] = own[step]
        read += len(own)
