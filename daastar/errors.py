"""The one error that users are meant to see."""

import re

LONGEST_MESSAGE = 1000


class InputError(ValueError):
    """Bad input. The message is one line that names the culprit, the cause and, if there is one, the cure."""

    def __init__(self, message: str = "") -> None:
        super().__init__(one_line(message))


def one_line(message: object) -> str:
    """Messages quote users' files, which can hold line breaks, terminal codes and text of any length."""
    text = str(message)
    if len(text) > LONGEST_MESSAGE:
        text = f"{text[: LONGEST_MESSAGE // 2]} ... {text[-LONGEST_MESSAGE // 4 :]}"
    text = " ".join(filter(None, map(str.strip, text.expandtabs(1).splitlines())))
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", text)
