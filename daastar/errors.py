"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one line that names the culprit, the cause and, if there is one, the cure."""
