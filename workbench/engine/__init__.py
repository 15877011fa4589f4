"""The engine: the loop that runs effects, their handlers, and the gate that records them."""
