name: quick
description: One coder and no planning. The change is still claimed and tested.
growth: shared
stages:
  build:
    # The task claims nothing at first. Its intent grows with each write.
    tasks: [{id: change, writes: []}]
task_stages:
  code: {agent: coder, checks: [tests], on_fail: code}
