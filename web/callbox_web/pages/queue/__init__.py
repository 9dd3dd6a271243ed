"""The queue and learning pages."""
