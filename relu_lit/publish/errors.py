"""The one error that the command line prints as a line, without a traceback."""


class PublishError(Exception):
    """A request that cannot be met. The message names the cause."""
