"""The version, where any package can import it without importing them all."""

__version__ = "0.1.0"
