"""Claims: which task holds what, which tasks wait, and who may write. This package does no I/O."""
