"""The `daastar` command. Each subcommand is a module with `main(argv) -> exit status`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import daastar
from daastar.errors import InputError, one_line
from daastar.memory import collector_paused

DONE, NO_PATH, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130

COMMANDS = {
    "train": "train a planner from a YAML config",
    "eval": "score checkpoints beside the classical planners",
    "table": "train and score every method and seed of a table",
    "data": "download, build or inspect a dataset",
    "plan": "find a path on a map",
    "export": "write a planner's encoder as ONNX",
    "rl": "train, score and compare flying agents",
}


class Parser(argparse.ArgumentParser):
    """Reports a wrong argument in one line, like any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = Parser(
        prog="daastar",
        usage="daastar COMMAND [options]",
        description="commands:\n" + "\n".join(f"  {name:8}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS, metavar="COMMAND")
    parser.add_argument("--version", action="version", version=daastar.__version__)
    try:
        # Only the chosen command is imported: `plan` must not wait for torch.
        command = parser.parse_args(argv[:1] or ["--help"]).command
        with collector_paused():
            module = import_module(f"daastar.cli.{command}")
        return module.main(list(argv[1:]))
    except (InputError, OSError) as error:
        print(f"daastar: {one_line(error)}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError as error:  # An input within the limits can still be too large for the machine.
        print(one_line(f"daastar: out of memory; take a smaller input. {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
