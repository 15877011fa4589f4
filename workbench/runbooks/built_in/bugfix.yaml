name: bugfix
description: Reproduce a bug with a failing test, then fix it and see that test pass.
growth: shared
stages:
  plan:
    agent: planner
    prompt: >-
      The goal describes a bug. Find where it most likely lies, and plan one task for each separate
      bug. Say in its instructions what happens, what should, and where its test belongs. Give it a
      `test` that runs that test's file. If a test already fails because of the bug, name that test
      in the instructions.
    attempts: 2
  approve: {ask: "Run this plan?", on_fail: plan}
  build: {tasks: planned, on_fail: plan}
task_stages:
  reproduce:
    agent: tester
    prompt: >-
      Nothing is fixed yet. Write the smallest test that fails because of this bug, run it, and see
      that it fails for that reason and no other. If the task names a test that already fails for
      that reason, write none. Then finish, with passed=true.
    checks: [{fails: tests}]
    on_fail: reproduce
  fix:
    agent: coder
    context: planner
    prompt: A test now reproduces the bug. Make it pass by removing the cause.
    writes: non-tests  # so the test that failed is the test that passes
    checks: [tests]
    next: done
    on_fail: debug
  debug: {agent: debugger, next: fix, attempts: 2}  # once between each two fixes
repair: fix
