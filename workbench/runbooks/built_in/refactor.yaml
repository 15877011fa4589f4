name: refactor
description: Change structure but not behaviour. Test files stay as they are, and a critic reviews.
growth: shared
stages:
  plan:
    agent: planner
    prompt: >-
      This is a refactoring. Behaviour must stay as it is, and no task can change a test file, so
      every name that the tests use must keep working.
    attempts: 2
  approve: {ask: "Run this plan?", on_fail: plan}
  build: {tasks: planned, on_fail: plan}
task_stages:
  code:
    agent: coder
    context: planner
    prompt: Keep behaviour exactly as it is. The existing tests must pass unchanged.
    writes: non-tests
    checks: [tests]
    on_fail: code
  review:
    agent: critic
    prompt: >-
      Pass this only if behaviour is the same for every input, errors and edge cases included, and
      the code has become simpler to read.
    on_fail: code
