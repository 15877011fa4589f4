"""The outcome of each test in one run of a command."""

import sys
from typing import Annotated

from pydantic import AfterValidator

from workbench.events.value import Value

# Most ids recur in every report of a session, and interning keeps one copy of each.
_Ids = tuple[Annotated[str, AfterValidator(sys.intern)], ...]


class Report(Value):
    """Each test is in exactly one list, under an id that is the same in every run."""

    runners: tuple[str, ...]
    passed: _Ids = ()
    failed: _Ids = ()
    skipped: _Ids = ()
    is_complete: bool = True
    """False if a runner stopped before it had tried every test, so that some may be missing."""

    @property
    def ran(self) -> int:
        return len(self.passed) + len(self.failed)

    @property
    def ids(self) -> set[str]:
        return {*self.passed, *self.failed, *self.skipped}
