"""The plates that are in memory. Browser sessions share them, and the last to close frees them."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from peaklens.compiling import Compilation
from peaklens_core import simulation
from peaklens_core.analysis import Result, compute
from peaklens_core.decisions import Decision
from peaklens_core.deconvolution.methods import Methods
from peaklens_core.io.rereading import files_state, reread_plate
from peaklens_core.parallel import Progress, silent
from peaklens_core.plate import Plate
from peaklens_core.settings import Settings
from peaklens_core.workspace import Design, Workspace

Value = TypeVar("Value")
LOOK_EVERY = 0.1  # seconds


class Location(NamedTuple):
    """Where a plate's reads are. `name` chooses among several; the demo has no `path`."""

    path: Path | None
    name: str | None = None


DEMO_PLATES = tuple(Location(None, f"SIMULATED_DEMO_24H_X{number}_B20") for number in (1, 2, 3))
DEMO = DEMO_PLATES[0]


class _Making:
    """The right to make one value, and how far its holder has come."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reached: tuple[str, float] | None = None


class Shared:
    """Values that are made once, and live as long as somebody uses them."""

    def __init__(self) -> None:
        self._values: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._makings: WeakValueDictionary[Hashable, _Making] = WeakValueDictionary()
        self._guard = threading.Lock()

    def get(
        self, key: Hashable, make: Callable[[Progress], Value], progress: Progress = silent
    ) -> Value:
        """Whoever waits for another thread to make the value is told that thread's progress."""
        with self._guard:
            making = self._makings.setdefault(key, _Making())

        def report(stage: str, done: float) -> None:
            making.reached = stage, done
            progress(stage, done)

        while not making.lock.acquire(timeout=LOOK_EVERY):
            if making.reached:
                progress(*making.reached)
        try:
            value = self._values.get(key)
            if value is None:
                value = self._values[key] = make(report)
            return value
        finally:
            making.lock.release()


class LoadedPlate:
    """A plate under its saved design, with all that has been computed for it."""

    def __init__(
        self, raw: Plate, design: Design, pooled: tuple[Plate, ...], workspace: Workspace
    ) -> None:
        self.raw, self.design = raw, design
        self.plate = design.apply(raw)
        self.methods = Methods(self.plate, pooled, workspace.cache)
        self.work = workspace.work(self.plate)
        self._results = Shared()

    def result(
        self, settings: Settings, decisions: Iterable[Decision], progress: Progress = silent
    ) -> Result:
        """The analysis. Sessions that ask for the same one get the same object."""
        key = settings, tuple(decisions)
        return self._results.get(key, partial(compute, self.methods, *key), progress)


compilation = Compilation()
_reads, _loaded = Shared(), Shared()
_latest: deque[LoadedPlate] = deque(maxlen=1)  # outlives its sessions, so that a reload is quick


def load(
    location: Location,
    workspace: Workspace,
    progress: Progress = silent,
    *,
    pooled: Iterable[Location] = (),
    keep: bool = False,
) -> LoadedPlate:
    """Read a plate, unless it is in memory and its files have not changed.

    AGMM pools its wells with those of the plates in `pooled`. With `keep`, it stays in memory
    after its last session has closed, until another plate takes that place.
    """
    others = tuple(load(other, workspace, progress).plate for other in pooled)
    path = location.path
    files = path and files_state(path)
    read = _reads.get((path, location.name, files), partial(_read, location, workspace), progress)
    raw = _reads.get((path, read.name, files), lambda _: read)  # one copy, asked for by name or not
    design = workspace.work(raw).design()
    key = id(raw), design, tuple(map(id, others)), workspace.folder
    loaded = _loaded.get(key, lambda _: LoadedPlate(raw, design, others, workspace))
    if keep:
        _latest.append(loaded)
    return loaded


def _read(location: Location, workspace: Workspace, progress: Progress) -> Plate:
    if location.path is None:
        progress("Simulating the demo plate", 0.0)
        return simulation.demo_plate(DEMO_PLATES.index(location) + 1)
    is_dropped = location.path.resolve().is_relative_to(
        workspace.folder.resolve()
    )  # deleting it leaves no reads behind
    cache = None if is_dropped else workspace.cache
    return reread_plate(location.path, location.name, cache, progress)
