"""Decision to JSON Patch, with no I/O. Start at `admit.py`."""
