"""The public API, `Project` and `Session`, and the operations behind it."""
