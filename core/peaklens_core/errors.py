"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names it and the cause."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """An error for a name that is not among `valid`, which suggests the nearest one."""
    choices = list(valid)
    nearest = get_close_matches(str(name), choices, n=1)
    if nearest:
        return InputError(f"Unknown {kind} '{name}'. Did you mean '{nearest[0]}'?")
    hint = f" Choose from: {', '.join(choices)}." if len(choices) <= 12 else ""
    return InputError(f"Unknown {kind} '{name}'.{hint}")
