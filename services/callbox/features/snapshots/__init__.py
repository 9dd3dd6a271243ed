"""Immutable dataset snapshots, which the API calls frozen versions."""
