"""`peaklens run`: analyse plates and export their values."""

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from peaklens.commands import FAILED as NOT_EXPORTED
from peaklens.commands import FLAGGED
from peaklens.commands.progress_bar import ProgressBar
from peaklens_core.deconvolution.precompiling import compile_beside
from peaklens_core.export.contents import FORMATS, MATRICES, ROW_IDS
from peaklens_core.io.files import InputFile
from peaklens_core.methods import METHODS
from peaklens_core.plate.design import POOLS
from peaklens_core.series import Outcome, run_series
from peaklens_core.series.outcomes import FAILED, SUMMARY, UNCHANGED
from peaklens_core.settings import LIMITS, REFERENCES, ZSCORES, Settings
from peaklens_core.workspace import Design, Workspace

CHOSEN_SETTINGS = ("method", "reference", "zscore", "correct_artefacts")
NUMBER_SETTINGS = {
    "alpha_c": "share of reads from beads of another colour",
    "nu": "degrees of freedom of a peak's Student t shape",
    "sigma_floor": "peak width at high intensity, in log2 units",
    "sigma_amplitude": "extra peak width at low intensity",
    "sigma_decay": "how fast that extra width falls with intensity",
    "ratio": "major beads per minor bead in the model",
    "max_chi2": f"drop wells whose calibration chi-squared is above this ({Settings.max_chi2:g})",
    "max_slope": f"drop wells whose calibration slope is above this ({Settings.max_slope:g})",
    "min_beads": f"drop wells with a median of fewer reads per colour ({Settings.min_beads:g})",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s PATH [PATH ...] --out DIR [options]"
    parser.epilog = (
        f"Exit status: 0 if all went well, {NOT_EXPORTED} if a plate was not exported, "
        f"{FLAGGED} if all were, but a file was left out or a serious finding needs a look. "
        "Run the same command again to resume."
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a plate, a tree of plates or an archive")
    add("--out", required=True, metavar="DIR", help="files go to DIR/<plate>/")
    add("--plate", action="append", default=[], metavar="NAME", help="only this plate (repeatable)")
    add("--replace", action="store_true", help="replace earlier exports that differ")
    add("--scheduler", metavar="ADDRESS", help="run the plates on a Dask distributed cluster")
    add("--quiet", action="store_true", help="show no progress bar")

    add = parser.add_argument_group("contents", "Separate a LIST's names with commas.").add_argument
    add("--format", action="append", metavar="LIST", help=f"{', '.join(FORMATS)} or all (gct)")
    add("--matrices", action="append", metavar="LIST", help=f"only some of {', '.join(MATRICES)}")
    add("--row-ids", choices=ROW_IDS, default="probe", help="what names the genes (probe)")
    add("--weights", metavar="FILE", help="also infer the other genes, with Broad's weights")

    about = "What is not given is taken from the workspace, or else fitted or as published."
    add = parser.add_argument_group("settings", about).add_argument
    add("--method", choices=METHODS, help=f"how to call the peaks ({Settings.method})")
    for name, meaning in NUMBER_SETTINGS.items():
        limits = ", {:g} to {:g}".format(*LIMITS[name]) if name in LIMITS else ""
        add(f"--{name.replace('_', '-')}", type=float, metavar="X", help=meaning + limits)
    add("--reference", choices=REFERENCES, help="the wells that z-scores are relative to (plate)")
    add("--zscore", choices=ZSCORES, help="the kind of z-score (the method's own)")
    add(
        "--correct-artefacts",
        action=argparse.BooleanOptionalAction,
        help="remove plate artefacts from Level 4 (on with the plate method, otherwise off)",
    )

    about = "What is not given is taken from the workspace, or else the plate's name and folder."
    add = parser.add_argument_group("design", about).add_argument
    add("--plate-map", "--map", metavar="FILE", help="a .map, inst_info, CSV, TSV or Excel file")
    add("--pool", metavar="NAME", help=" or ".join(POOLS))
    add("--revision", metavar="R", help="the pool's revision: R1 or R2")
    add("--batch-ratio", type=float, metavar="X", help="the bead batch's mixing ratio")
    add("--chip", metavar="FILE", help="your own table of genes, instead of a pool")

    curation = parser.add_argument_group("curation")
    curation.add_argument("--decisions", metavar="FILE", help="also apply this table of decisions")
    add = curation.add_mutually_exclusive_group().add_argument
    add("--workspace", metavar="DIR", help="where saved work is (your data folder)")
    add("--no-workspace", action="store_true", help="ignore saved decisions, settings and designs")

    about = "Plates whose names differ only in replicate and batch, or that share a group."
    add = parser.add_argument_group("replicates", about).add_argument
    add("--level5", action="store_true", help="also write DIR/<group>_level5/")
    add("--group-calibration", action="store_true", help="one LISS reference for each group")
    add("--set-calibration", action="store_true", help="one for each set, such as LJP009")
    add("--pool-replicates", action="store_true", help="fit each group together (plate, agmm)")
    grouping = "make all the plates one group, with Level 5; the plate method fits them together"
    add("--group", metavar="NAME", help=grouping)
    partner = "let this plate of the same beads inform the fit, without exporting it (repeatable)"
    add("--fit-with", action="append", default=[], metavar="PATH", help=partner)


def run(args: argparse.Namespace) -> int:
    chosen = {name: getattr(args, name) for name in (*CHOSEN_SETTINGS, *NUMBER_SETTINGS)}
    chip, plate_map = (
        InputFile.read(file) if file else None for file in (args.chip, args.plate_map)
    )
    if not args.scheduler:
        compile_beside(args.method or Settings.method)
    with ProgressBar(args.quiet) as progress:
        table = run_series(
            args.paths,
            args.out,
            plates=args.plate,
            formats=[name.lower() for name in _listed(args.format or ["gct"])],
            matrices=[name.upper() for name in _listed(args.matrices or MATRICES)],
            row_ids=args.row_ids,
            weights=args.weights,
            replace=args.replace,
            decisions=args.decisions,
            design=Design(args.pool, args.revision, args.batch_ratio, chip, plate_map, args.group),
            workspace=None if args.no_workspace else Workspace.existing(args.workspace),
            level5=args.level5 or bool(args.group),
            group_calibration=args.group_calibration,
            set_calibration=args.set_calibration,
            pool_replicates=args.pool_replicates,
            fit_with=args.fit_with,
            scheduler=args.scheduler,
            progress=progress,
            report=lambda outcome: _tell(outcome, progress),
            **{name: value for name, value in chosen.items() if value is not None},
        )
        if unused := table.attrs["unused_decisions"]:
            progress.warn(f"peaklens: {unused}")
    if len(table) > 1:
        shown = table.drop(columns="message").astype("string").fillna("").reset_index()
        print("\n" + shown.rename(columns=lambda c: c.replace("_", " ")).to_string(index=False))
        counts = ", ".join(f"{n} {status}" for status, n in Counter(table["status"]).items())
        summary = Path(args.out, SUMMARY)
        print(f"{counts}." + (f" The table is in {summary}." if summary.exists() else ""))
    if (table["status"] == FAILED).any():
        return NOT_EXPORTED
    return FLAGGED if table[["files_left_out", "serious_findings"]].any(axis=None) else 0


def _listed(options: Iterable[str]) -> list[str]:
    return " ".join(options).replace(",", " ").split()


def _tell(outcome: Outcome, progress: ProgressBar) -> None:
    if outcome.status == FAILED:
        progress.warn(f"peaklens: {outcome.name} was not exported. {outcome.cause}")
        return
    for file, cause in outcome.left_out:
        progress.warn(f"peaklens: {outcome.name}: left out {file}. {cause}")
    wells = f", {outcome.kept} of {outcome.wells} wells kept" if outcome.wells else ""
    done = "Already exported, unchanged, in" if outcome.status == UNCHANGED else "Exported to"
    lines = [f"{outcome.name}: {outcome.method} method{wells}. {done} {outcome.folder}"]
    lines += [*outcome.notes, *(found.text for found in outcome.findings if not found.serious)]
    progress.say("\n  ".join(lines))
    for found in outcome.findings:
        if found.serious:
            progress.warn(f"peaklens: {outcome.name}: {found.text}")
