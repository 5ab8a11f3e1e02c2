"""The same as `daastar train`."""

import sys

from daastar.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
