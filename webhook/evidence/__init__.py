"""Step one: what a pod says about whom it will dial. Start at `gather.py`."""
