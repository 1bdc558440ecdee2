"""A run from start to end, with one measure of progress."""

import dataclasses
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from peaklens_core.errors import InputError
from peaklens_core.export.contents import Contents, Names
from peaklens_core.export.folder import earlier_manifest
from peaklens_core.io.choices import Choices
from peaklens_core.io.decisions_file import DecisionsFile
from peaklens_core.io.files import FilePath
from peaklens_core.io.reader import locate_plates
from peaklens_core.series.batch import process
from peaklens_core.series.cluster import process_on_cluster
from peaklens_core.series.job import Job, Partner, read_partner
from peaklens_core.series.outcomes import EXPORTED, SUMMARY, Outcome, summary_table, write_summary
from peaklens_core.series.planning import Plan
from peaklens_core.series.resuming import stamps_in
from peaklens_core.series.set_calibration import set_references
from peaklens_core.settings import Settings
from peaklens_core.support.memory import release_freed_memory
from peaklens_core.support.parallel import Progress, silent
from peaklens_core.workspace import Design, Workspace

STAGE_SHARE = 0.3  # of what is left of a plate, since its stages are not known beforehand


def run_series(
    paths: FilePath | Iterable[FilePath],
    out: FilePath,
    *,
    plates: Collection[str] = (),
    formats: Names = ("gct",),
    matrices: Names = "all",
    row_ids: str = "probe",
    weights: FilePath | None = None,
    replace: bool = False,
    decisions: FilePath | None = None,
    design: Design | None = None,
    workspace: Workspace | None = None,
    level5: bool = False,
    group_calibration: bool = False,
    set_calibration: bool = False,
    pool_replicates: bool = False,
    fit_with: FilePath | Iterable[FilePath] = (),
    scheduler: str | None = None,
    progress: Progress = silent,
    report: Callable[[Outcome], None] = lambda outcome: None,
    **settings: Any,
) -> pd.DataFrame:
    """Analyse and export every plate under `paths`, or only the named `plates`.

    Returns one row per plate, whose `status` is "exported", "unchanged" or "failed". A bad plate
    stops no other. An export that the same request has already made is kept, so calling again
    resumes an interrupted run. `report` gets each `Outcome` as it comes.

    `settings` are the fields of `Settings`. They and `design` overrule what the `workspace` has
    saved, and the `decisions` file follows its decisions. `formats`, `matrices`, `row_ids` and
    `weights` are those of `export`. `scheduler` is the address of a Dask scheduler.

    For replicates, `level5` also exports their signatures, `group_calibration` gives them one
    LISS reference, and `pool_replicates` fits them together. `set_calibration` gives one
    reference to all plates whose names start with the same field. The plates under `fit_with`
    inform every plate's fit, and are not exported.
    """
    chosen, partners = Settings().changed(**settings), _places(fit_with)
    design = Design(pooled=pool_replicates or None).over(design or Design())
    Choices(None, design.pool, design.revision, design.ratio, design.chip).check()
    if (pool_replicates or partners) and not chosen.traits.pools_plates:
        raise InputError(
            f"{chosen.traits.title} fits each plate alone. Choose the method 'plate' or 'agmm'."
        )
    if group_calibration and set_calibration:
        raise InputError("Calibrate either by group or by set, not both.")
    job = Job(
        Path(out).expanduser().absolute(),
        Contents.of(formats, matrices, row_ids, weights),
        replace,
        settings,
        design,
        DecisionsFile.read(decisions) if decisions else None,
        workspace,
        level5,
        group_calibration,
        tuple(partner for path in partners for partner in _partners_in(path, workspace)),
    )
    places = _places(paths)
    run = _Run(progress, report)
    try:
        if set_calibration:
            references = set_references(job, places, plates, run.status)
            job = dataclasses.replace(job, set_references=references)
        plan = run.plan = Plan(job, places, plates, run.note, run.status)
        if scheduler:
            outcomes = process_on_cluster(scheduler, plan.job, plan.batches(), run.status)
        else:
            outcomes = _process_here(plan, run)
        for outcome in outcomes:
            run.note(outcome)
    finally:
        run.set_aside_spoiled()
        table = summary_table(run.outcomes)
        if job.out.is_dir() and len(table) and (len(table) > 1 or (job.out / SUMMARY).exists()):
            write_summary(table, job.out)
    table.attrs["unused_decisions"] = job.decisions.unused(run.outcomes) if job.decisions else ""
    return table


def _places(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    return list(dict.fromkeys(Path(path).expanduser().absolute() for path in listed))


def _partners_in(path: Path, workspace: Workspace | None) -> list[Partner]:
    if not (places := locate_plates(path)):
        raise InputError(f"No plate to fit with was found in {path}.")
    return [read_partner(place, name, workspace) for name, place in places.items()]


def _process_here(plan: Plan, run: _Run) -> Iterator[Outcome]:
    for batch in plan.batches(reading_ahead=True):
        outcomes = process(plan.job, batch, run.progress_of)
        del batch
        release_freed_memory()
        yield from outcomes


class _Run:
    """Collects outcomes, and turns each plate's stages into a share of the whole run."""

    def __init__(self, progress: Progress, report: Callable[[Outcome], None]) -> None:
        self._progress, self._report = progress, report
        self.plan: Plan | None = None
        self.outcomes: list[Outcome] = []
        self._finished = 0
        self._started: dict[str, float] = {}

    def note(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self._started.pop(outcome.name, None)
        self._finished += not outcome.name.endswith("_level5")
        self._report(outcome)
        self.status(outcome.name)

    def status(self, text: str, _: float = 0.0) -> None:
        expected = self.plan.expected_plates() if self.plan else 1
        done = (self._finished + sum(self._started.values())) / expected
        count = f"{self._finished}/{expected:.0f} " if expected >= 2 else ""
        self._progress(count + text, min(done, 1.0))

    def progress_of(self, plate: str) -> Progress:
        starts: dict[str, float] = {}

        def progress(stage: str, done: float) -> None:
            reached = self._started.get(plate, 0.0)
            start = starts.setdefault(stage, reached)
            self._started[plate] = max(reached, start + (1 - start) * STAGE_SHARE * done)
            self.status(f"{plate}: {stage}")

        return progress

    def set_aside_spoiled(self) -> None:
        """Rename the exports that rest on a plate which its tar later proved to be unsound."""
        spoiled = set(self.plan.spoiled if self.plan else ())
        for outcome in list(self.outcomes if spoiled else ()):
            folder = outcome.folder if outcome.status == EXPORTED else None
            if folder and (used := spoiled & {s.name for s in stamps_in(earlier_manifest(folder))}):
                self.outcomes.remove(outcome)
                folder.rename(f"{folder}.incomplete-{uuid.uuid4().hex[:8]}")
                if outcome.name not in spoiled:
                    cause = f"It rests on {', '.join(sorted(used))}, which proved to be unsound."
                    self.note(Outcome.failure(outcome.name, cause))
