"""What `panel serve explorer [--args PATH]` runs for each browser session."""

import sys

from peaklens.server import Options, session_page

session_page(Options.parse(sys.argv[1:])).servable(title="Peaklens")
