"""The one error that is the user's to fix."""


class BadInput(Exception):
    """Commands print the message as one line, without a traceback, and exit with 2."""
