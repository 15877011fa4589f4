"""Descriptions of how commands and checks ended.

The fold puts these into notes that agents are shown, so rewording one changes what an old log says.
"""

from __future__ import annotations

from workbench.events import CheckFinished
from workbench.text import listed

OUT_OF_TIME = "A step ran past its time limit."


def describe_exit(status: int | None, seconds: float) -> str:
    if status is None:
        return f"ran out of time after {seconds:.0f} s and was stopped"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def describe_check(check: CheckFinished) -> str:
    """The outcome in a sentence, then the output."""
    outcome = f"`{check.command}` {describe_exit(check.status, check.seconds)}"
    if check.must_fail:
        wanted = "fail" if check.status == 0 else "show a new failure"
        outcome += ", as it should" if check.passed else f", but it must {wanted}"
    if check.failures:
        outcome += f". Failing: {listed(check.failures)}"
    return f"{outcome}.\n\n{check.output}".strip()
