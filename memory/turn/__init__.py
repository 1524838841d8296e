"""One turn. `turn.py` has its steps in order."""
