"""The findings that `doctor` reports."""

from __future__ import annotations

from typing import Literal

from workbench.events.value import Value


class Diagnosis(Value):
    """One finding of `doctor`. Its JSON form is public."""

    topic: str
    status: Literal["ok", "warning", "problem"] = "ok"
    message: str
    fix: str | None = None


def warning(topic: str, message: str, fix: str | None = None) -> Diagnosis:
    return Diagnosis(topic=topic, status="warning", message=message, fix=fix)


def problem(topic: str, message: str, fix: str) -> Diagnosis:
    return Diagnosis(topic=topic, status="problem", message=message, fix=fix or None)
