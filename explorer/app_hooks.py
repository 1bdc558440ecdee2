"""What `panel serve explorer` does once, as it starts."""

import sys

from peaklens.server import Options, start_early

OPTIONS = Options.parse(sys.argv[1:])  # these are the words after --args only while this loads


def on_server_loaded(_: object) -> None:
    start_early(OPTIONS)
