"""A reader for each format.

A reader is a module with a `MAX_BYTES` and two functions, which raise `ValueError` for a file that
they cannot read. `load(text)` returns the data, from the format's real parser. `scan(text)` returns
the positions of the keys and comments, from tree-sitter.
"""
