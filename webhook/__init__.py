"""startgate holds the workers of a training job until their master's DNS name exists."""

__version__ = "0.1.0"
