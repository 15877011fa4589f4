"""Running jobs on a Ray cluster.

    engine ── client ══ pipe ══ relay ── Ray ── node

Only the relay imports Ray. It runs in a separate process, because a Ray driver takes over signals
and output, and exits its whole process when it loses the cluster.
"""

from importlib.util import find_spec

from workbench.errors import WorkbenchError


class JobLost(Exception):
    """Raised when a job has no result. The job may or may not have run."""


def check_executor(name: str) -> None:
    """Raise a `WorkbenchError` if the executor needs a package that is not installed."""
    if name == "ray" and not find_spec("ray"):
        raise WorkbenchError(
            "--executor ray needs Ray, which is not installed.",
            "Run `uv tool install '.[ray]'` or `pip install '.[ray]'` in workbench's folder.",
        )
