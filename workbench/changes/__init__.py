"""Changes to whole trees: computing the claims that a change needs, and merging two changes."""
