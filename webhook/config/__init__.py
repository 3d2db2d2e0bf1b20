"""The settings: their model, how they are read from a ConfigMap or from files, and the live copy."""
