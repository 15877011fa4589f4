"""Getting the outcome of each test from the runners that a command starts."""
