"""Merging two changes to one region. Changes whose order would matter are a conflict."""
