"""The report that a replay produces. Its JSON form is a public interface."""

from __future__ import annotations

from pydantic import BaseModel, Field, computed_field

from workbench.events.value import Value


class Finding(Value):
    seq: int
    message: str


class ReplayReport(BaseModel):
    session: str | None = None
    events: int = 0
    hash: str | None = None
    status: str | None = None
    """The last status in the log, so a session whose engine died is still `running`."""
    base: str | None = None
    head: str | None = None
    merged: tuple[str, ...] = ()
    """The sessions that were merged to start this one. Their work is not in this log."""
    test: str | None = None
    """The session's latest test command."""
    problems: list[Finding] = []
    """The guarantees that the log shows were violated."""
    flags: list[Finding] = []
    """Signs of poor practice. They violate no guarantee, but a reviewer should look at them."""
    edits_applied: int = 0
    changes_checked: int = 0
    landings: int = 0
    untested_landings: int = 0
    excused_landings: int = 0
    """The number of landings whose only test failures were already present at the head."""
    batched_commits: list[str] = []
    """The commits that were tested only as part of a batch. None of them was ever the head."""
    checks_rerun: int | None = None
    limits: list[str] = Field(default=[], exclude=True)
    """What this replay cannot prove, in addition to what no replay can prove."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.problems

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unproven(self) -> list[str]:
        outputs = "That commands printed, wrote and exited as recorded."
        if self.checks_rerun is None:
            outputs += " --rerun tests this for checks."
        return [
            "That a model really gave these replies.",
            outputs,
            "That nobody rewrote the whole log and its commits together, or cut off its end. "
            "Compare its last hash, or a commit's Workbench-Log trailer, with a copy you trust.",
            *self.limits,
        ]
