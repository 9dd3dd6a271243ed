"""Embed recordings, store the vectors, and load a project's embedding matrix."""
