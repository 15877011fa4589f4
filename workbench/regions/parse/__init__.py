"""Parsing a file into an outline of regions, with tree-sitter."""
