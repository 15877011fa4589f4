name: feature
description: Plan a goal, build its tasks side by side, land each one tested.
growth: shared
stages:
  plan: {agent: planner, attempts: 2}
  approve: {ask: "Run this plan?", on_fail: plan}
  build: {tasks: planned, on_fail: plan}
task_stages:
  code: {agent: coder, context: planner}
  test: {requires: [tests], agent: tester, checks: [tests], on_fail: code, optional: true}
