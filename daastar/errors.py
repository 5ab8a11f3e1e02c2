"""The one error that users are meant to see, and how errors become one line."""

import errno
import re

LONGEST_MESSAGE = 1000
CRASHED = 3  # the exit status after a fault of the program's; Python's own, 1, means "no path" here


class InputError(ValueError):
    """Bad input. The message is one line that names the culprit, the cause and, if there is one, the cure."""

    def __init__(self, message: str = "") -> None:
        super().__init__(one_line(message))


def one_line(message: object) -> str:
    """A message as one printable line of bounded length, whatever it quotes from a user's file."""
    text = str(message)
    if len(text) > LONGEST_MESSAGE:
        text = f"{text[: LONGEST_MESSAGE // 2]} ... {text[-LONGEST_MESSAGE // 4 :]}"
    text = " ".join(filter(None, map(str.strip, text.expandtabs(1).splitlines())))
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)


def is_interrupt(error: BaseException | None) -> bool:
    """Whether the error is a Ctrl-C. One that comes during a kernel, Numba may wrap in a `SystemError`."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def full_disk_errno(error: BaseException | None) -> int | None:
    """The system's error number, if a lack of disk space led to this error.

    Writers such as torch's and HDF5's fail once more as they close the file, with an error of their own.
    """
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error.errno
        error = error.__context__
    return None
