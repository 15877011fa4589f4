"""The agents' tools, one to a module. `base` has the interface, and `registry` has the list."""
