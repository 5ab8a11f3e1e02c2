"""The `daastar` command as a process of its own."""

import atexit
import gc
import sys
from typing import NoReturn

from daastar.cli import main

OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run() -> NoReturn:
    # Scanning the objects of torch and Numba, as they load and at exit, takes a third of a short command.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    sys.exit(main())


if __name__ == "__main__":
    run()
