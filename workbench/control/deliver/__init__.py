"""Delivering a session's work: `apply`, `push` and `export`."""
