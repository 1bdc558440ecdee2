"""What `panel serve explorer` and `peaklens serve` both do, at the start and for each session."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from peaklens.importing import import_and_freeze_gc
from peaklens_core.errors import InputError


@dataclass(frozen=True)
class Options:
    """What the person who starts the server decides."""

    path: Path | None = None
    workspace: Path | None = None
    data_root: Path | None = None

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "path",
            nargs="?",
            type=_absolute,
            metavar="PATH",
            help="the folder, archive or well file to open (default: a simulated demo plate)",
        )
        parser.add_argument(
            "--workspace",
            type=_absolute,
            metavar="DIR",
            help="where decisions and settings are saved (default: your user data folder)",
        )
        parser.add_argument(
            "--data-root",
            type=_absolute,
            metavar="DIR",
            help="the only folder that the page may browse and save exports in",
        )

    @classmethod
    def parse(cls, argv: Sequence[str]) -> Options:
        """From the words after `panel serve explorer --args`."""
        parser = argparse.ArgumentParser("panel serve explorer --args", allow_abbrev=False)
        cls.add_arguments(parser)
        return cls(**vars(parser.parse_args(argv)))


def start_early(options: Options) -> None:
    """Read and analyse the plate while the page's code and the browser start."""
    from peaklens.background import in_background
    from peaklens.serving import registry
    from peaklens_core.deconvolution.precompiling import compile_beside
    from peaklens_core.methods import KMEANS, PLATE_MODEL
    from peaklens_core.review.triage import review_queue
    from peaklens_core.workspace import Workspace

    def analyze() -> None:
        location = registry.Location(options.path) if options.path else registry.DEMO
        with suppress(InputError, OSError):  # the page meets the same error, and shows it
            loaded = registry.load(location, Workspace(options.workspace), keep=True)
            review_queue(loaded.result(loaded.work.settings(), loaded.work.decisions()))

    compile_beside(KMEANS.name, PLATE_MODEL.name)
    in_background(analyze)
    import_and_freeze_gc("peaklens.app")


def session_page(options: Options) -> Any:
    """The explorer for the session that is starting, or a page that says why there is none."""
    import panel as pn

    from peaklens.serving.access import Access, admit
    from peaklens.serving.gate import lacks_users
    from peaklens_core.workspace import Workspace

    request = getattr(pn.state.curdoc.session_context, "request", None)
    try:
        if lacks_users():  # Panel's other web servers do not pass through the gate
            raise InputError("The server's file of users is missing.")
        user = admit(request, pn.state.user)
        workspace = Workspace(options.workspace)
    except InputError as error:
        text = f"<h1>Peaklens cannot open</h1><p role=alert>{escape(str(error))}</p>"
        return pn.pane.HTML(text, max_width=640, margin=40, styles={"font-size": "16px"})

    from peaklens.app import create_app

    return create_app(options.path, workspace, Access.of(user, workspace, options.data_root))


def _absolute(text: str) -> Path:
    return Path(text).expanduser().absolute()
