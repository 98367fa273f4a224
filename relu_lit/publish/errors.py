"""The errors that the command line prints as a line."""


class PublishError(Exception):
    """A request that cannot be met. The message names the cause."""


class ChapterFailed(PublishError):
    """A cell raised ``error_name``, or the kernel died. ``details`` holds the cell's traceback."""

    def __init__(self, message: str, error_name: str = "", details: str = "") -> None:
        super().__init__(message)
        self.error_name, self.details = error_name, details

    @property
    def explains_itself(self) -> bool:
        """Whether it is of the kinds with which the library refuses a request."""
        return self.error_name in ("ValueError", "MemoryError", "ParameterError", "ClaimFailed")
