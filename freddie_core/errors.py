"""The errors that freddie raises on purpose."""


class FreddieError(Exception):
    """Work could not be finished. The message is written for the user."""


class InputError(FreddieError):
    """A file, name or setting that the user gave cannot be used."""


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote in a one-line message."""
    text = getattr(error, "strerror", None) or str(error)
    return text.strip().splitlines()[0][:200] if text.strip() else type(error).__name__


def described(error: BaseException) -> str:
    """An error that may come from anybody's code, in one line."""
    return str(error) if isinstance(error, FreddieError) else f"{type(error).__name__}: {first_line(error)}"
