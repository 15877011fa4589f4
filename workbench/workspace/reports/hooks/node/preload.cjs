// Every Node process of a check loads this file first. It installs the hook of each runner, and
// a hook does nothing until its runner starts.
"use strict";

const path = require("path");
const { env } = process;

const isOurs = env.WORKBENCH_REPORTS && !env.WORKBENCH_REPORTS_NESTED;
if (isOurs && !globalThis[Symbol.for("workbench")] && require("worker_threads").isMainThread) {
  globalThis[Symbol.for("workbench")] = true;
  // The shim took itself off the path, but a package's script may replace NODE_OPTIONS.
  const shims = path.join(env.WORKBENCH_REPORTS, "bin");
  if (env.PATH && !env.PATH.split(":").includes(shims)) env.PATH = `${shims}:${env.PATH}`;
  for (const hook of ["./jest.cjs", "./vitest.cjs", "./node.cjs"]) {
    try {
      require(hook).install();
    } catch (_) {
      // If a hook fails, the tests still run, but without a report.
    }
  }
}
