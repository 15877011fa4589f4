"""The regions of a file: parsing them, finding those that a change touches, and merging them."""

RULES = 1
"""The version of the region rules. Increment it if a change would now touch different regions."""
