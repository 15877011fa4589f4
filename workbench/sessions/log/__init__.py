"""Storage of event logs: the SQLite store, the journal, checkpoints and locks."""
