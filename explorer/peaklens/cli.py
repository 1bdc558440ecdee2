"""The `peaklens` command. Only the chosen subcommand is imported, so that help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from peaklens.commands import FAILED, INTERRUPTED
from peaklens.importing import import_and_freeze_gc

# Module in `commands/` -> its line of help.
COMMANDS = {
    "serve": "Open the explorer in a browser.",
    "run": "Analyse plates and export their values.",
    "repeat": "Repeat an export from its manifest.",
    "history": "List, revert or carry over a plate's saved decisions.",
    "query": "Find what a well, a compound or lists of genes resemble.",
    "compare": "Compare the methods on plates or on simulated data.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names may hold letters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Or each idle BLAS thread, of which there are two to a core, spins for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        args = _parser(words[0] if words else "").parse_args(words)
        return _run(args)
    except KeyboardInterrupt:
        print("peaklens: interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(args: argparse.Namespace) -> int:
    from peaklens_core.errors import InputError

    try:
        return args.command(args) or 0
    except (InputError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename and error.strerror:
            message = f"{error.filename}: {error.strerror}"
        print("peaklens:", *message.splitlines(), file=sys.stderr)
        return FAILED


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "peaklens",
        description="Inspect, curate and export the peaks of raw LINCS L1000 plates.",
        epilog="'peaklens COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_and_freeze_gc(f"peaklens.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("peaklens", version("peaklens"))
        parser.exit()
