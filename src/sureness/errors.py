"""The errors that a user is meant to read."""


class InputError(ValueError):
    """Input that can't be used. The message names the place and the remedy."""
