"""`peaklens compare`: agreement among the methods, retrieval, and the simulations."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from peaklens.commands import FLAGGED
from peaklens.commands.progress_bar import ProgressBar
from peaklens_core import evaluation
from peaklens_core.checks import check_design
from peaklens_core.deconvolution.deconvolver import Deconvolver
from peaklens_core.deconvolution.precompiling import compile_beside
from peaklens_core.errors import InputError
from peaklens_core.evaluation import agreement, retrieval, simulations
from peaklens_core.evaluation.groups import Targets
from peaklens_core.evaluation.scoring import ScoredPlate
from peaklens_core.export.folder import write_whole
from peaklens_core.export.matrices import table_text
from peaklens_core.io.published import read_published
from peaklens_core.io.reader import FailedPlate, iter_plates
from peaklens_core.methods import BAYES, METHODS, PLATE_MODEL
from peaklens_core.plate.plate import Plate
from peaklens_core.replicates import find_replicates
from peaklens_core.settings import REFERENCES, ZSCORES, Settings
from peaklens_core.signatures.enrichment import SCORES
from peaklens_core.workspace import Workspace

TABLES = ("agreement", "retrieval", "roc", "simulations")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    parser.epilog = (
        "Without PATH, all three simulations are run. Methods have their default settings, and "
        f"saved decisions are not applied. The exit status is {FLAGGED} if some input "
        "was left out, or does not fit its design."
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a plate, a tree of plates or an archive")
    add("--plate", action="append", metavar="NAME", help="only this plate (repeatable)")
    add("--plate-map", "--map", metavar="FILE", help="a .map, inst_info, CSV, TSV or Excel file")
    add("--out", type=Path, metavar="DIR", help="also write the tables and ROC curves as TSV")
    add("--only", choices=("agreement", "retrieval"), help="skip the other of the two")
    add("--no-cache", action="store_true", help="neither reuse nor keep fits in the workspace")
    add("--quiet", action="store_true", help="show no progress bar")

    add = parser.add_argument_group("agreement", "Table 1 of Qiu et al. 2020.").add_argument
    add("--well", help="count one well instead of the plate")
    trio = agreement.PAPER_METHODS
    about = f"the three methods ({' '.join(trio)})"
    add("--agreement", nargs=3, choices=METHODS, default=trio, metavar="METHOD", help=about)

    about = "Figures 7 and 8. By default: replicates and doses, as far as the plates have them."
    add = parser.add_argument_group("retrieval", about).add_argument
    add("--by", action="append", help="replicates, doses or a plate-map column (repeatable)")
    add("--targets", metavar="FILE", help="a table with the columns drug and target")
    add("--methods", nargs="+", choices=METHODS, default=METHODS, metavar="METHOD", help="(all)")
    sizes = "genes in a query, half raised and half lowered (10 20 50 100 200)"
    add("--sizes", nargs="+", type=int, default=retrieval.QUERY_SIZES, metavar="N", help=sizes)
    add("--score", choices=SCORES, default="gsea", help="how a query is scored (gsea)")
    add("--top-dose", action="store_true", help="query only each compound's highest dose")
    add("--reference", choices=REFERENCES, default="plate", help="z-scores' reference (plate)")
    add("--zscore", choices=ZSCORES, help="one kind of z-score for all methods (each its own)")
    about = "remove plate artefacts under all methods, or under none (only under plate)"
    add("--correct-artefacts", action=argparse.BooleanOptionalAction, help=about)
    add("--published", metavar="FILE", help="also score Broad's Level 4 (GCT or GCTX)")

    about = "With PATH, Qiu's simulation takes its true positions from the first plate."
    add = parser.add_argument_group("simulations", about).add_argument
    add("--simulate", nargs="*", choices=simulations.DESIGNS, help="run these, or all")
    add("--seed", type=int, default=0, metavar="N", help="the simulations' seed (0)")


def run(args: argparse.Namespace) -> int:
    if not args.paths and (args.by or args.targets or args.well or args.published or args.plate):
        raise InputError("Agreement and retrieval need a PATH with plates.")
    for path in (args.out / f"{name}.tsv" for name in TABLES if args.out):
        if path.exists():
            raise InputError(f"{path} exists. Choose another folder.")
    targets = evaluation.read_targets(args.targets) if args.targets else None
    compile_beside(BAYES.name, PLATE_MODEL.name)
    with ProgressBar(args.quiet) as progress:
        comparison = _Comparison(args, progress)
        for plate in comparison.read():
            comparison.add(plate)
        if args.paths and args.only != "agreement":
            comparison.retrieve(targets)
        if args.simulate is not None or not args.paths:
            comparison.simulate()
    for name, parts in comparison.tables.items() if args.out else ():
        write_whole(args.out / f"{name}.tsv", table_text(pd.concat(parts)))
    return FLAGGED if comparison.is_flagged else 0


class _Comparison:
    """Prints each table as it is ready. Of a plate, only its z-scores stay in memory."""

    def __init__(self, args: argparse.Namespace, progress: ProgressBar) -> None:
        self.args, self.progress = args, progress
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.is_flagged = False
        self._scored: list[ScoredPlate] = []
        self._level2: np.ndarray | None = None
        self._cache = Workspace().cache if args.paths and not args.no_cache else None

    def read(self) -> Iterator[Plate]:
        args, is_empty = self.args, True
        for path in args.paths:
            options = {"names": args.plate, "plate_map": args.plate_map}
            for plate in iter_plates(path, progress=self.progress, **options):
                for name, cause in [plate] if isinstance(plate, FailedPlate) else plate.problems:
                    self._flag(f"left out {name}. {cause}")
                if isinstance(plate, Plate):
                    is_empty = False
                    yield plate
        if args.paths and is_empty:
            raise InputError("No plate could be read.")

    def add(self, plate: Plate) -> None:
        args, deconvolver = self.args, Deconvolver(plate, cache=self._cache)
        published = read_published(args.published, plate) if args.published else None
        if published and published.level != 4:
            raise InputError(f"{published.source}: Retrieval needs z-scores (Level 4).")
        if args.well:
            plate.well_index(args.well)  # fail before the slow part
        for finding in (*plate.findings, *check_design(plate).findings):
            if finding.serious:
                self._flag(f"{plate.name}: {finding.text}")
        if args.only != "retrieval":
            calls = evaluation.compare_calls(
                deconvolver, names=args.agreement, progress=self.progress
            )
            title = f"Agreement on {plate.name}" + (f", well {args.well}" if args.well else "")
            self._show("agreement", title, calls.table(args.well).reset_index(), plate=plate.name)
        if args.only != "agreement":
            scored = self._score(deconvolver)
            self._scored += [
                scored.with_source("published", published.values) if published else scored
            ]
        wants_qiu = args.simulate is not None and "qiu" in (args.simulate or simulations.DESIGNS)
        if wants_qiu and self._level2 is None:
            self._level2 = simulations.level2_pairs(deconvolver)

    def retrieve(self, targets: Targets | None) -> None:
        args = self.args
        has_replicates = bool(find_replicates(plate.name for plate in self._scored))
        asked = [*(args.by or ()), *["targets"] * bool(targets)]
        for by in asked or [*["replicates"] * has_replicates, "doses"]:
            is_column = by not in ("replicates", "doses") and not (by == "targets" and targets)
            try:
                found = evaluation.retrieve(
                    self._scored,
                    "column" if is_column else by,
                    column=by,
                    targets=targets,
                    top_dose=args.top_dose,
                    sizes=args.sizes,
                    score=args.score,
                    progress=self.progress,
                )
            except retrieval.NoPairs as nothing:
                if asked:
                    raise
                self.progress.say(str(nothing))
                continue
            level = "Level 5" if has_replicates and by != "replicates" else "Level 4"
            title = f"Retrieval of {found.description} ({found.samples} samples of {level})"
            self._show("retrieval", title, found.summary(), by=by)
            for method, size in found.quantiles:
                self._keep("roc", found.roc(method, size), by=by, method=method, query_size=size)

    def simulate(self) -> None:
        for design in self.args.simulate or simulations.DESIGNS:
            trial = evaluation.run_simulation(
                design, seed=self.args.seed, level2=self._level2, progress=self.progress
            )
            title = f"Simulated. {simulations.DESIGNS[design]}"
            self._show("simulations", title, trial.scores().reset_index(), design=design)

    def _score(self, deconvolver: Deconvolver) -> ScoredPlate:
        args = self.args
        return evaluation.score_plate(
            deconvolver,
            names=args.methods,
            settings=Settings(reference=args.reference),
            zscore=args.zscore,
            correct_artefacts=args.correct_artefacts,
            progress=self.progress,
        )

    def _flag(self, text: str) -> None:
        self.is_flagged = True
        self.progress.warn(f"peaklens: {text}")

    def _show(self, name: str, title: str, table: pd.DataFrame, **keys: object) -> None:
        self._keep(name, table, **keys)
        self.progress.say(f"{title}\n{table.to_string(index=False, float_format='%.3f')}\n")

    def _keep(self, name: str, table: pd.DataFrame, **keys: object) -> None:
        keyed = table.assign(**keys)[[*keys, *table.columns]]
        self.tables[name].append(keyed.set_index(next(iter(keys))))
