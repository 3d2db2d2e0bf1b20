"""The immutable values that every step shares."""
