"""What `panel serve explorer` does once, as it starts."""

import sys

from peaklens.importing import import_for_good

server = import_for_good("peaklens.server")
OPTIONS = server.Options.parse(sys.argv[1:])  # the words after --args, only while this file loads


def on_server_loaded(_: object) -> None:
    server.start_early(OPTIONS)
