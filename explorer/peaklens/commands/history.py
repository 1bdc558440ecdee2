"""`peaklens history`: the decisions in the workspace."""

import argparse
import sys
from pathlib import Path

from peaklens_core.errors import InputError, unknown_name
from peaklens_core.export.folder import write_whole
from peaklens_core.io.decisions_file import format_history
from peaklens_core.io.reader import read_plate
from peaklens_core.workspace import SavedWork, Workspace

SHORT_DIGEST = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    which = "a plate's path, name or digest; without it, the plates with saved work are listed"
    add("plate", nargs="?", metavar="PLATE", help=which)
    add("--out", metavar="FILE", type=Path, help="a new TSV file (standard output)")
    add("--workspace", metavar="DIR", help="where saved work is (your data folder)")


def run(args: argparse.Namespace) -> int:
    workspace = Workspace(args.workspace)
    if args.plate:
        work = _find(workspace, args.plate)
        text = format_history(work.history(), work)
    else:
        rows = [
            f"{work.name}\t{work.digest[:SHORT_DIGEST]}\t{len(work.decisions())}\n"
            for work in workspace.all_work()
        ]
        text = "plate\tdigest\tdecisions\n" + "".join(rows)
    if args.out is None:
        sys.stdout.buffer.write(text.encode())
    elif args.out.exists():
        raise InputError(f"{args.out} exists. Choose another name.")
    else:
        write_whole(args.out.absolute(), text, "utf-8-sig")
    return 0


def _find(workspace: Workspace, plate: str) -> SavedWork:
    if Path(plate).exists():
        work = workspace.work(read_plate(plate))
        if notice := work.notice():
            print(f"peaklens: {notice}", file=sys.stderr)
        return work
    saved = workspace.all_work()
    found = [work for work in saved if work.name.upper() == plate.upper()]
    found = found or [work for work in saved if work.digest.startswith(plate.lower())]
    if not saved:
        raise InputError(f"Nothing is saved in {workspace.folder}.")
    if not found:
        raise unknown_name("plate", plate, [work.name for work in saved])
    if len(found) > 1:
        digests = ", ".join(work.digest[:SHORT_DIGEST] for work in found)
        raise InputError(f"Several plates match '{plate}'. Give a path, or a digest: {digests}.")
    return found[0]
