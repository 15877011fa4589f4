"""The exception that any step of a merge raises to refuse the merge."""


class MergeConflict(Exception):
    """Raised when no merge result is certain to be correct."""

    def __init__(self, why: str, *regions: str) -> None:
        super().__init__(why)
        self.why = why
        self.regions = regions
