// A Jest reporter. It is added once Jest has read its configuration, since `--reporters` would
// replace the project's own.
"use strict";

const Module = require("module");
const { Journal } = require("./journal.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };
let run;

class Reporter {
  static install() {
    const load = Module._load;
    Module._load = function (request, parent) {
      const loaded = load.apply(this, arguments);
      const isJests = request === "jest-config" && /@jest.core/.test(parent && parent.filename);
      return isJests ? { ...loaded, readConfigs: addingReporter(loaded.readConfigs) } : loaded;
    };
  }

  constructor(globalConfig) {
    this.bail = globalConfig.bail;
    this.selected = new RegExp(globalConfig.testNamePattern || "", "i");
    this.files = 0;
  }

  onRunStart() {
    run.hasStarted = true;
  }

  onTestResult(test, result) {
    const project = projectOf(test);
    this.files += 1;
    for (const each of result.testResults) {
      const outcome = OUTCOMES[each.status] || "skipped";
      if (outcome === "skipped" && !this.selected.test(each.fullName)) continue;
      const isExpectedFailure = each.failing && outcome === "passed";
      const names = [...each.ancestorTitles, each.title];
      run.journal.add(test.path, names, isExpectedFailure ? "skipped" : outcome, project);
    }
    if (result.testExecError) run.journal.add(test.path, [], "failed", project);
  }

  onRunComplete(_, results) {
    const hasBailed = this.bail && results.numFailedTests >= this.bail;
    run.journal.close(!hasBailed && this.files >= results.numTotalTestSuites);
  }

  getLastError() {}
}

function addingReporter(readConfigs) {
  return async (argv, ...rest) => {
    const isNested = process.env.WORKBENCH_REPORTS_NESTED;
    if (isNested || argv.showConfig || argv.clearCache) return readConfigs(argv, ...rest);
    const journal = new Journal("jest");
    const read = await readConfigs(argv, ...rest);
    const started = (run = { journal, projects: read.configs, hasStarted: false });
    // Jest calls no reporter if it lists the tests, finds none, or fails in a global set-up.
    const hasSetup = [read.globalConfig, ...read.configs].some((config) => config.globalSetup);
    process.on("exit", (status) => journal.close(!started.hasStarted && !(status && hasSetup)));
    const reporters = [...(read.globalConfig.reporters || [["default", {}]]), [__filename, {}]];
    return { ...read, globalConfig: Object.freeze({ ...read.globalConfig, reporters }) };
  };
}

// A project with no name is known by its position, if it shares its folder with another.
function projectOf({ context: { config } }) {
  if (config.displayName) return config.displayName.name || config.displayName;
  const siblings = run.projects.filter((project) => project.rootDir === config.rootDir);
  const position = siblings.findIndex((project) => project.id === config.id) + 1;
  return position > 1 ? `project ${position}` : "";
}

module.exports = Reporter;
