"""How a merge is refused, by whatever step of it has a doubt."""


class MergeConflict(Exception):
    """There is no merge that is certain to be right."""

    def __init__(self, why: str, *regions: str) -> None:
        super().__init__(why)
        self.why = why
        self.regions = regions
