"""Run coding agents side by side, and land only the changes that pass the tests.

The names in `__all__` are the public Python API, which `docs/reference/python.md` describes. Each
is imported on first use, so that `workbench --help` loads none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.audit.report import ReplayReport
    from workbench.audit.why import Origin
    from workbench.config.discovery import ModelChoice
    from workbench.config.options import RunFlags
    from workbench.control.chores import Dropped
    from workbench.control.configuration import Configuration, Setting
    from workbench.control.deliver.apply import Applied
    from workbench.control.deliver.delivery import DeliveredCommit, Delivery, Size
    from workbench.control.deliver.push import Pushed
    from workbench.control.diagnosis import Diagnosis
    from workbench.control.doctor import Checkup, doctor
    from workbench.control.gc import Collected, Deleted
    from workbench.control.inventory import Inventory
    from workbench.control.learn import LearnResult
    from workbench.control.overlap import Overlap
    from workbench.control.project import Project
    from workbench.control.recording import Bundle, ExportFormat, LogEntry, Recording
    from workbench.control.rejection import Rejected
    from workbench.control.serve import Server
    from workbench.control.session import Session
    from workbench.control.stats import Stats
    from workbench.errors import Blocked, Busy, Failed, WorkbenchError
    from workbench.events.customizations import Customization
    from workbench.sessions.state.questions import Question
    from workbench.sessions.summary import (
        AgentSummary,
        CandidateSummary,
        FlagSummary,
        NoteSummary,
        Summary,
        TaskSummary,
    )

__all__ = [
    "AgentSummary",
    "Applied",
    "Blocked",
    "Bundle",
    "Busy",
    "CandidateSummary",
    "Checkup",
    "Collected",
    "Configuration",
    "Customization",
    "Deleted",
    "DeliveredCommit",
    "Delivery",
    "Diagnosis",
    "Dropped",
    "ExportFormat",
    "Failed",
    "FlagSummary",
    "Inventory",
    "LearnResult",
    "LogEntry",
    "ModelChoice",
    "NoteSummary",
    "Origin",
    "Overlap",
    "Project",
    "Pushed",
    "Question",
    "Recording",
    "Rejected",
    "ReplayReport",
    "RunFlags",
    "Server",
    "Session",
    "Setting",
    "Size",
    "Stats",
    "Summary",
    "TaskSummary",
    "WorkbenchError",
    "doctor",
]

_MODULES = {
    "audit.report": ("ReplayReport",),
    "audit.why": ("Origin",),
    "config.discovery": ("ModelChoice",),
    "config.options": ("RunFlags",),
    "control.chores": ("Dropped",),
    "control.configuration": ("Configuration", "Setting"),
    "control.deliver.apply": ("Applied",),
    "control.deliver.delivery": ("Delivery", "DeliveredCommit", "Size"),
    "control.deliver.push": ("Pushed",),
    "control.diagnosis": ("Diagnosis",),
    "control.doctor": ("Checkup", "doctor"),
    "control.gc": ("Deleted", "Collected"),
    "control.inventory": ("Inventory",),
    "control.learn": ("LearnResult",),
    "control.overlap": ("Overlap",),
    "control.project": ("Project",),
    "control.recording": ("Bundle", "ExportFormat", "Recording", "LogEntry"),
    "control.rejection": ("Rejected",),
    "control.serve": ("Server",),
    "control.session": ("Session",),
    "control.stats": ("Stats",),
    "errors": ("WorkbenchError", "Failed", "Blocked", "Busy"),
    "events.customizations": ("Customization",),
    "sessions.state.questions": ("Question",),
    "sessions.summary": (
        "Summary",
        "TaskSummary",
        "CandidateSummary",
        "AgentSummary",
        "FlagSummary",
        "NoteSummary",
    ),
}


if not TYPE_CHECKING:  # with `__getattr__`, a type checker would accept any name

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"workbench.{module}"), name)
        raise AttributeError(f"module 'workbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
