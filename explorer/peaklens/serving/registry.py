"""The plates that are in memory. Browser sessions share them, and the last to close frees them."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from peaklens.background import QUIET_NICENESS, in_background
from peaklens.compiling import Compilation
from peaklens_core import simulation
from peaklens_core.analysis import Result, compute
from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.errors import InputError
from peaklens_core.findings import Finding
from peaklens_core.io.rereading import files_state, reread_plate
from peaklens_core.plate.plate import Plate
from peaklens_core.replicates import ABSENT, check_replicates
from peaklens_core.settings import Settings
from peaklens_core.support.once import Once
from peaklens_core.support.parallel import Progress, silent
from peaklens_core.workspace import Design, Workspace


class Location(NamedTuple):
    """Where a plate's reads are. `name` chooses among several; the demo has no `path`."""

    path: Path | None
    name: str | None = None


DEMO_PLATES = tuple(Location(None, f"SIMULATED_DEMO_24H_X{number}_B20") for number in (1, 2, 3))
DEMO = DEMO_PLATES[0]


class Company(NamedTuple):
    """What a plate has of its group."""

    partners: tuple[Plate, ...] = ()  # fitted together with it
    findings: tuple[Finding, ...] = ()  # about the members that are not at hand


class LoadedPlate:
    """A plate under its saved design, with all that has been computed for it."""

    def __init__(self, raw: Plate, design: Design, company: Company, workspace: Workspace) -> None:
        self.raw, self.design = raw, design
        self.plate = design.apply(raw)
        if company.findings:
            self.plate = replace(self.plate, findings=(*self.plate.findings, *company.findings))
        self.deconvolver = Deconvolver(self.plate, company.partners, workspace.cache)
        self.work = workspace.work(self.plate)
        self._results = Once(weak=True)

    def result(
        self,
        settings: Settings,
        decisions: Iterable[Decision],
        progress: Progress = silent,
        earlier: Result | None = None,
    ) -> Result:
        """The analysis. Sessions that ask for the same one get the same object."""
        chosen = tuple(decisions)

        def analyze(report: Progress) -> Result:
            if settings.traits.groups_wells:
                self._check_pooling()
            return compute(self.deconvolver, settings, chosen, report, earlier)

        return self._results.get((settings, chosen), analyze, progress)

    def _check_pooling(self) -> None:
        try:
            check_replicates([self.plate, *self.deconvolver.replicates])
        except InputError as error:
            advice = "AGMM fits only replicates together. Change the group in the plate menu."
            raise InputError(f"{error} {advice}") from error


compilation = Compilation()
_reads, _loaded = Once(weak=True), Once(weak=True)
_latest: deque[LoadedPlate] = deque(maxlen=1)  # outlives its sessions, so that a reload is quick


def load(
    location: Location,
    workspace: Workspace,
    progress: Progress = silent,
    *,
    group: Iterable[Location] = (),
    lost: Iterable[str] = (),
    keep: bool = False,
) -> LoadedPlate:
    """Read a plate, unless it is in memory and its files have not changed.

    `group` has the other plates of its group, which are read if its design says to fit them
    together. `lost` names those that were not found. With `keep`, it stays in memory after its
    last session has closed, until another plate takes that place.
    """
    path = location.path
    files = path and files_state(path)
    read = _reads.get((path, location.name, files), partial(_read, location, workspace), progress)
    raw = _reads.get((path, read.name, files), lambda _: read)  # one copy, asked for by name or not
    design = workspace.work(raw).design()
    company = _company(group if design.pooled else (), lost, design, workspace, progress)
    key = id(raw), design, tuple(map(id, company.partners)), company.findings, workspace.folder
    loaded = _loaded.get(key, lambda _: LoadedPlate(raw, design, company, workspace))
    if keep:
        _latest.append(loaded)
    return loaded


def _company(
    partners: Iterable[Location],
    lost: Iterable[str],
    design: Design,
    workspace: Workspace,
    progress: Progress,
) -> Company:
    """A member that cannot be read must not keep a good plate from opening."""
    plates, absent = [], dict.fromkeys(lost, "It is no longer where it was last opened.")
    for other in partners:
        try:
            plates.append(load(other, workspace, progress).plate)
        except InputError as error:
            absent[str(other.name)] = str(error)
    effect = "This plate was fitted without" if design.pooled else "Level 5 goes without"
    advice = "Open it again, or remove it from the group in the plate menu."
    findings = (
        Finding(ABSENT, f"{effect} {name}. {cause} {advice}", bool(design.pooled))
        for name, cause in absent.items()
    )
    return Company(tuple(plates), tuple(findings))


def _beside(work: Callable[[], None]) -> None:
    in_background(work, QUIET_NICENESS, daemon=False)  # so that a file is not left half written


def _read(location: Location, workspace: Workspace, progress: Progress) -> Plate:
    if location.path is None:
        progress("Simulating the demo plate", 0.0)
        return simulation.demo_plate(DEMO_PLATES.index(location) + 1)
    # A dropped plate is not cached, so that deleting it leaves no reads behind.
    is_dropped = location.path.resolve().is_relative_to(workspace.folder.resolve())
    cache = None if is_dropped else workspace.cache
    return reread_plate(location.path, location.name, cache, progress, _beside)
