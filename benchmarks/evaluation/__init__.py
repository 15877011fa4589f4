"""The team against one agent on CooperBench, which `docs/guides/evaluation.md` describes."""
