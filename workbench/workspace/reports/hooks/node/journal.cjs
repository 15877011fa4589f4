// Writes the journal of one test run, in the format that reports/journal.py reads.
"use strict";

// Functions are taken now, so that a test that mocks them does not affect the journal.
const { openSync, realpathSync, writeSync } = require("fs");
const { join, relative } = require("path");
const { env } = process;
const { stringify } = JSON;

const FOLDER = env.WORKBENCH_REPORTS;
const ROOT = realpathSync(env.WORKBENCH_REPORTS_ROOT);

class Journal {
  // Until the journal is closed, what this process starts is part of a test, and gets no hooks.
  constructor(runner) {
    this.isOpen = true;
    try {
      this.file = openSync(join(FOLDER, "runs", `${Date.now()}000-${process.pid}.jsonl`), "a");
    } catch (_) {
      // The command has removed the folder, so there is no report.
    }
    this.write({ runner });
    this.options = env.NODE_OPTIONS || "";
    env.NODE_OPTIONS = this.options.replace(env.WORKBENCH_REPORTS_NODE, "").trim();
    env.WORKBENCH_REPORTS_NESTED = "1";
  }

  // `names` leads from the outermost suite to the test, and is empty for the file itself.
  add(file, names, outcome, project) {
    const test = [relative(ROOT, file) || ".", ...names].join("::");
    this.write({ test: project ? `${test}[${project}]` : test, outcome });
  }

  close(isComplete) {
    if (!this.isOpen) return;
    this.write({ is_complete: Boolean(isComplete) });
    this.isOpen = false;
    env.NODE_OPTIONS = this.options;
    env.WORKBENCH_REPORTS_NESTED = "";
  }

  write(record) {
    try {
      if (this.isOpen) writeSync(this.file, `${stringify(record)}\n`);
    } catch (_) {
      // Without its last record, the journal counts as incomplete.
    }
  }
}

module.exports = { Journal };
