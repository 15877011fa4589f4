"""Running jobs on a Ray cluster.

    engine ── client ══ pipe ══ relay ── Ray ── node

Only the relay imports Ray. It runs in a separate process, because a Ray driver takes over signals
and output, and exits its whole process when it loses the cluster.
"""
