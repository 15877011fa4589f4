// Listens to the events that Vitest sends to its reporters. `--reporter` would replace the
// project's own, so a module hook passes Vitest's main class to `watch` as it is loaded.
"use strict";

const Module = require("module");
const { realpathSync } = require("fs");
const { pathToFileURL } = require("url");
const { Journal } = require("./journal.cjs");

const STARTS = ["onPathsCollected", "onTestRunStart"];
const ENDS = ["onFinished", "onTestRunEnd"];
const WATCH = Symbol.for("workbench.vitest");

function install() {
  const script = process.argv[1] || "";
  if (!/vitest/.test(script)) return;
  if (!/\/vitest\/(vitest\.mjs|dist\/cli[^/]*)$/.test(realpathSync(script))) return;
  globalThis[WATCH] = watch;
  if (Module.registerHooks) {
    Module.registerHooks({ load: (url, context, next) => exposing(url, next(url, context)) });
  } else {
    Module.register("./vitest-loader.mjs", pathToFileURL(__filename));
  }
}

// Returns the loaded module, with a call to `watch` at its end if it defines the class.
function exposing(url, loaded) {
  const source = url.includes("/vitest/dist/") && loaded.source && `${Buffer.from(loaded.source)}`;
  if (!source || !/^class Vitest \{/m.test(source)) return loaded;
  return { ...loaded, source: `${source}\n;globalThis[Symbol.for("workbench.vitest")]?.(Vitest);` };
}

function watch(Vitest) {
  const journal = new Journal("vitest");
  const { report } = Vitest.prototype;
  const seen = new Set();
  Vitest.prototype.report = function (event, ...values) {
    seen.add(event);
    try {
      if (ENDS.includes(event) && journal.isOpen) record(this, journal);
    } catch (_) {
      journal.close(false);
    }
    return report.call(this, event, ...values);
  };
  // There is no last event if Vitest lists the tests, or if an older version finds none.
  process.on("exit", (status) => {
    journal.close(!STARTS.some((event) => seen.has(event)) && (!status || seen.has("onInit")));
  });
}

function record({ config, state }, journal) {
  const selected = config.testNamePattern || /(?:)/;
  let failures = 0;
  let isComplete = true;

  function visit(file, task, names) {
    const { state: result, errors = [] } = task.result || {};
    const add = (outcome) => journal.add(file.filepath, names, outcome, file.projectName);
    const isSkipped = result === "skip" || ["skip", "todo"].includes(task.mode);
    if (!isSkipped && result !== "pass" && result !== "fail") isComplete = false;
    if (task.tasks) {
      if (result === "fail" && errors.length) add("failed");
      for (const child of task.tasks) visit(file, child, [...names, child.name]);
    } else if (result === "fail") {
      failures += 1;
      add("failed");
    } else if (result === "pass") {
      add(task.fails ? "skipped" : "passed");
    } else if (isSkipped && selected.test(names.join(" "))) {
      add("skipped");
    }
  }

  for (const file of state.getFiles()) visit(file, file, []);
  if (state.getUnhandledErrors().length) journal.add(config.root, ["unhandled errors"], "failed");
  journal.close(isComplete && !(config.bail && failures >= config.bail));
}

module.exports = { install, exposing };
