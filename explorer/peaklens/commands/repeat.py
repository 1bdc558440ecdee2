"""`peaklens repeat`: make an export again from its manifest."""

import argparse

from peaklens.commands.progress_bar import ProgressBar
from peaklens_core.export import repeat
from peaklens_core.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The exit status is 0 only if every file has the hash that the manifest records."
    )
    add = parser.add_argument
    add("manifest", metavar="MANIFEST", help="an export's manifest.json, or its folder")
    add("paths", nargs="*", metavar="PATH", help="the raw reads (where they were last seen)")
    add("--out", required=True, metavar="DIR", help="files go to DIR/<plate>/")
    add("--replace", action="store_true", help="replace an earlier export there")
    add("--workspace", metavar="DIR", help="used only to find the reads (your data folder)")
    add("--quiet", action="store_true", help="show no progress bar")


def run(args: argparse.Namespace) -> int:
    with ProgressBar(args.quiet) as progress:
        made, differing, other_software = repeat(
            args.manifest,
            args.out,
            inputs=args.paths,
            workspace=None if args.paths else Workspace(args.workspace),
            replace=args.replace,
            progress=progress,
        )
        if not differing:
            count = len(made.manifest["files"])
            progress.say(f"Repeated in {made.folder}. All {count} files are identical.")
            return 0
        software = f" The software differs: {', '.join(other_software)}." if other_software else ""
        progress.warn(
            f"peaklens: Repeated in {made.folder}, but these files are not identical to the "
            f"recorded ones: {', '.join(differing)}.{software}"
        )
    return 1
