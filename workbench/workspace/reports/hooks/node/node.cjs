// Listens to the events of `node:test` in the process that runs each file. `--test-reporter`
// cannot be used: Node refuses to start if the command adds a reporter without a destination.
"use strict";

const { Readable } = require("stream");
const { fileURLToPath } = require("url");
const { Journal } = require("./journal.cjs");

const DESELECTED = /^test name does not match pattern$/;

function install() {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const options = `${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`;
  if (isChild) {
    const run = new Run(process.argv[1]);
    onTestStream((stream) => run.listen(stream));
  } else if (process.execArgv.includes("--test") && !/test-isolation[= ]none/.test(options)) {
    new Journal("node").close(true); // the files have their own journals, but there may be none
  } else {
    onTestStream((stream) => process.env.WORKBENCH_REPORTS_NESTED || new Run().listen(stream));
  }
}

// Node does not expose its stream of events, but subscribes to it to set the exit status.
function onTestStream(callback) {
  const { on } = Readable.prototype;
  let isFound = false;
  Readable.prototype.on = function (event, listener) {
    if ((event === "test:fail" || event === "test:summary") && !isFound) {
      isFound = true;
      callback(this);
    }
    return on.call(this, event, listener);
  };
}

class Run {
  // `file` is given if this process runs one file for `node --test`.
  constructor(file) {
    this.file = file;
    this.journal = new Journal("node");
    this.names = [];
    this.isRunning = this.hasFailure = false;
    process.on("exit", (status) => this.close(status));
  }

  listen(stream) {
    this.isRunning = true;
    stream.on("test:start", ({ nesting, name }) => this.names.splice(nesting, Infinity, name));
    stream.on("test:pass", (test) => this.add(test, "passed"));
    stream.on("test:fail", (test) => this.add(test, "failed"));
    stream.on("test:plan", ({ nesting }) => nesting || (this.isRunning = false));
  }

  add({ name, nesting, file, skip, todo, expectFailure, details = {} }, result) {
    const marks = [skip, todo, result === "passed" && expectFailure];
    const outcome = marks.some((mark) => mark || mark === "") ? "skipped" : result;
    const isOwnFailure = details.error && details.error.failureType !== "subtestsFailed";
    this.hasFailure = this.hasFailure || outcome === "failed";
    if (DESELECTED.test(skip) || (details.type === "suite" && !isOwnFailure && !skip)) return;
    const path = this.file || (/^file:/.test(file) ? fileURLToPath(file) : file);
    const names = [...this.names.slice(0, nesting), name];
    this.journal.add(path || process.argv[1] || ".", names, outcome);
  }

  // As in Node, a file that does not use `node:test` is itself a test.
  close(status) {
    const isScript = !process.moduleLoadList.includes("NativeModule test");
    if (this.file && (status ? !this.hasFailure : isScript)) {
      this.journal.add(this.file, [], status ? "failed" : "passed");
    }
    this.journal.close(!this.isRunning);
  }
}

module.exports = { install };
