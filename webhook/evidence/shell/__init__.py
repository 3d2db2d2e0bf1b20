"""Enough of `sh` to follow an ordinary launch script. Nothing is run; what would take running is unknown."""
