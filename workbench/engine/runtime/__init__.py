"""The services that handlers use: the write gate, worktrees and executors."""
