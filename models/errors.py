"""The one error that is the user's to fix."""


class FengxiangError(Exception):
    """Bad input, settings or stored data. The message gives the cause and the remedy."""
