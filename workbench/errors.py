"""The errors that are shown to users. Each has a cause, and usually a hint with the next step."""


class WorkbenchError(Exception):
    """Bad usage or input. Nothing was changed."""

    exit_status = 2

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.cause} {self.hint}".strip()


class NotTrusted(WorkbenchError):
    """A repository's command needs trust that was not given. The `cause` is the question."""


class Failed(WorkbenchError):
    """The request was valid, but the work, merge or audit did not succeed."""

    exit_status = 1


class Contested(Failed):
    """Two sessions' work conflicts, so merging them needs a decision."""


class Blocked(WorkbenchError):
    """The machine or the set-up needs fixing. The session can be resumed afterwards."""

    exit_status = 3


class Moved(Blocked):
    """A folder of the repository is no longer where it was when the command started."""

    def __init__(self, folder: object) -> None:
        super().__init__(
            f"{folder} has been moved or deleted.",
            "If you moved the repository, run `workbench resume last` in its new location.",
        )


class Busy(WorkbenchError):
    """Another engine is running the session."""


def describe_unexpected(error: BaseException) -> str:
    """Describe an exception that is a bug, with the place that raised it, for the log."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{f.filename.rpartition('/')[2]}:{f.lineno}" for f in reversed(frames))
    return f"Unexpected {type(error).__name__}: {str(error)[:500]} (at {places})."
