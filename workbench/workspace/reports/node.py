"""Requesting reports from Jest, Vitest and `node --test`, whose hooks write journals."""

from __future__ import annotations

import json
import os

from workbench.workspace.reports.folder import ReportFolder


def variables(folder: ReportFolder) -> dict[str, str]:
    preload = json.dumps(str(folder.seen / "node" / "preload.cjs"), ensure_ascii=False)
    option = f"--require {preload}"
    return {
        "NODE_OPTIONS": f"{option} {os.getenv('NODE_OPTIONS', '')}".strip(),
        "WORKBENCH_REPORTS_NODE": option,
    }
