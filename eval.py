"""The same as `daastar eval`."""

import sys

from daastar.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
