"""The `daastar` command as a process of its own."""

import atexit
import gc
import sys
from typing import NoReturn

from daastar.cli import main


def run() -> NoReturn:
    atexit.register(gc.freeze)  # Or the exit waits up to half a second for a scan of all that is loaded.
    sys.exit(main())


if __name__ == "__main__":
    run()
