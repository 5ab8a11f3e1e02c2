"""Arguments that the commands of `daastar data` share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from daastar.cli import Parser
from daastar.data.build import own


def add_command(commands: Any, name: str, job: str, **defaults: Any) -> Parser:
    command = commands.add_parser(name, help=job, description=job)
    command.set_defaults(**defaults)
    return command


def add_shares(command: Parser, what: str) -> None:
    for split, default in (("val", own.Shares.val), ("test", own.Shares.test)):
        command.add_argument(
            f"--{split}",
            type=float,
            default=default,
            metavar="SHARE",
            help=f"of the {what} (default: {default})",
        )
    command.add_argument("--seed", type=at_least(0), default=0)


def any_path(text: str) -> Path:
    return Path(text).expanduser()


def existing_path(text: str) -> Path:
    if not any_path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return any_path(text)


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return int(text)

    return count
