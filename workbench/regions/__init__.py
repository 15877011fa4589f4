"""The regions of a file: parsing them, finding those that a change touches, and merging them."""

RULES = 2
"""The version of the region rules. Increment it if claims or merges would now differ."""
