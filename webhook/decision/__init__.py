"""Steps two and three: the owner check, and the plan. Start at `decide.py`."""
