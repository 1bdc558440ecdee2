"""Make a `Plate` from its files."""

from dataclasses import replace

import pandas as pd

from peaklens_core.errors import InputError
from peaklens_core.io import limits
from peaklens_core.io.choices import Choices
from peaklens_core.io.discovery.companions import MapChoice, PlateMap, choose_map
from peaklens_core.io.discovery.gathering import PlateFiles, two_files
from peaklens_core.io.discovery.roles import Found, Role
from peaklens_core.io.discovery.well_files import BeadFile, WellFile
from peaklens_core.io.files import is_gzipped
from peaklens_core.io.formats.plate_map import read_plate_map
from peaklens_core.plate.annotating import SCANNED_WELL, with_map
from peaklens_core.plate.plate import Plate, Problem, WellReads
from peaklens_core.support.memory import release_freed_memory
from peaklens_core.support.parallel import Progress, map_threads

BYTES_PER_BEAD = 4  # at least, in a file that is not gzipped

Parsed = list[tuple[Found, WellFile]]


def assemble(files: PlateFiles, choices: Choices, progress: Progress) -> Plate:
    """The map and the design come first, so that a fault in them costs no reading of beads."""
    claims = [] if choices.beads_only else files.claims
    chips = [claim.found.entry for claim in claims if claim.found.role is Role.CHIP]
    if chips and not choices.has_genes:
        choices = choices._replace(chip=chips[0].read(limits.TABLE_BYTES))
    if choices.plate_map:
        chosen = MapChoice(
            PlateMap(choices.plate_map, read_plate_map(choices.plate_map, files.name))
        )
    else:
        chosen = choose_map([claim for claim in claims if claim.found.role is Role.MAP], files.name)
    map_file, table = chosen.plate_map or (None, None)
    assay, findings = choices.design("" if choices.beads_only else files.name, table)

    parsed, scanned_wells = _settle_renamed(_parse_all(files, progress))
    problems = [*files.problems, *chosen.problems, *(p for _, f in parsed for p in f.problems)]
    reads = _reads_by_well(parsed, files)
    if not reads:
        raise InputError(f"Plate {files.name} has no usable well. {describe(problems)}")
    sources = sorted(file.source for _, file in parsed if file.source)
    sources += [file.source for file in (map_file, choices.chip) if file]
    scanned = pd.DataFrame({SCANNED_WELL: scanned_wells}) if scanned_wells else None
    plate = Plate.from_wells(
        files.name, reads, assay, scanned, tuple(sources), tuple(sorted(set(problems)))
    )
    del parsed, reads  # as large as the plate
    release_freed_memory()
    if chosen.plate_map:
        plate = with_map(plate, chosen.plate_map.table, chosen.plate_map.file.name)
    return replace(plate, findings=(*findings, *plate.findings, *chosen.findings))


def describe(problems: list[Problem], shown: int = 3) -> str:
    more = f" And {len(problems) - shown} more." if len(problems) > shown else ""
    return " ".join(f"{file}: {cause}" for file, cause in problems[:shown]) + more


def _parse_all(files: PlateFiles, progress: Progress) -> Parsed:
    counts: list[int] = []

    def check(reads: int) -> None:
        if reads > limits.READS_PER_PLATE:
            limit = f"{limits.READS_PER_PLATE:,} reads"
            raise InputError(f"Plate {files.name} is over the limit of {limit}.")

    def parse(beads: BeadFile) -> tuple[Found, WellFile]:
        file = beads.read()
        counts.append(file.read_count)
        check(sum(counts))  # for text, which has no header that tells
        return beads.found, file

    entries = [beads.found.entry for beads in files.beads]
    is_large = sum(entry.size for entry in entries) > BYTES_PER_BEAD * limits.READS_PER_PLATE
    if is_large or any(is_gzipped(entry.name) for entry in entries):
        check(sum(beads.bead_count() for beads in files.beads))
    return map_threads(parse, files.beads, "Reading wells", progress)


def _settle_renamed(parsed: Parsed) -> tuple[Parsed, dict[str, str]]:
    """Deal with files whose name and header give different wells.

    If most do, they were renamed on purpose, as after scanning a plate the wrong way round: the
    names hold, and the scanned wells are returned. A few such files are mistakes, and are dropped.
    """
    scanned = {f.well: file.scanned_well for f, file in parsed if file.reads and file.scanned_well}
    renamed = {well for well in scanned if scanned[well] != well}
    if 2 * len(renamed) > len(scanned):
        return parsed, scanned

    def dropped(found: Found) -> WellFile:
        cause = f"It is named for well {found.well}, but was scanned as {scanned[found.well]}."
        return WellFile({}, [Problem(found.entry.name, cause)])

    return [(f, dropped(f) if f.well in renamed else file) for f, file in parsed], {}


def _reads_by_well(parsed: Parsed, files: PlateFiles) -> dict[str, WellReads]:
    """A long table's wells are known only now, so they may still clash with others."""
    origins: dict[str, Found] = {}
    for found, file in parsed:
        for well in file.reads:
            if origins.setdefault(well, found) is not found:
                raise InputError(two_files(well, origins[well], found, files.label))
    return {well: reads for _, file in parsed for well, reads in file.reads.items()}
