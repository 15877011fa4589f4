"""Merging two changes to one region, by rules that refuse whatever depends on the order."""
