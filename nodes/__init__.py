"""The state, and one file a node."""
